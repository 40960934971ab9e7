"""Random addresses in random spellings, against Python's ipaddress. Decisions only."""

import ipaddress
import json
import random


def spell(rng, address):
    if address.version == 6:
        return f"[{rng.choice([address.exploded, address.compressed.upper()])}]"
    if rng.random() < 0.2:
        return f"[::ffff:{address}]"
    leading = rng.randrange(4)
    parts = [*address.packed[:leading], int.from_bytes(address.packed[leading:], "big")]
    # Octal is refused for public addresses, which 10.0.0.0/8 never holds.
    return ".".join(rng.choice(["{}", "0x{:X}", "0{:o}"]).format(part) for part in parts)


def near(rng, network):
    """An address in a range or just beside it."""
    return network[0] + rng.choice([-1, 0, network.num_addresses - 1, network.num_addresses,
                                    rng.randrange(network.num_addresses)])


def test_ranges_hold_exactly_their_addresses_in_every_spelling(scene):
    rng = random.Random(4291)
    networks = [ipaddress.ip_network((0x0a800000 | rng.getrandbits(22), rng.randint(14, 32)), False)
                for _ in range(40)]
    networks += [ipaddress.ip_network((0xfd77 << 112 | rng.getrandbits(112) << rng.choice([0, 48])
                                       & (1 << 112) - 1, rng.randint(20, 128)), False)
                 for _ in range(40)]
    allow, deny = networks[::2], networks[1::2]
    rules = {"allow": [str(n) for n in allow], "deny": [str(n) for n in deny]}
    scene.policy(f"stack: [{{module: network, with: {json.dumps(rules)}}}]")
    addresses = [near(rng, rng.choice(networks)) for _ in range(2000)]
    calls = [{"tool": "http_request", "args": {"url": f"http://{spell(rng, address)}/"}}
             for address in addresses]
    for address, call, verdict in zip(addresses, calls, scene.submit_all("check", calls)):
        expected = any(address in n for n in allow) and not any(address in n for n in deny)
        assert verdict["decision"] == ("allow" if expected else "deny"), call
        assert verdict["actions"][-1]["host"] == str(address), call
