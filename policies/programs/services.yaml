# Clients of services. Listed so that rules find their subcommands; what a service does is not.
docker, podman:
  traits: [partial, exact]
  options:
    flag: [-D --debug, --tls, --tlsverify]
    text: [-c --context, -l --log-level]
    read: [--config]
    link: [-H --host]
  commands:
    build:
      traits: [partial, exact]
      options: {text: [-t --tag, --build-arg, --target, --platform], read: [-f --file]}
      operands: [read+existing+link]
    run, exec, create:
      traits: [ordered, partial, exact]
      options:
        flag: [-i --interactive, -t --tty, -d --detach, --rm, --privileged]
        text: [-e --env, -v --volume, -p --publish, -w --workdir, -u --user, --name, --network,
               --mount, --entrypoint]
        read: [--env-file]
    compose:
      traits: [partial, exact]
      options: {text: [-p --project-name, --profile], read: [-f --file, --env-file]}
kubectl, helm:
  traits: [partial, exact]
  options:
    flag: [-A --all-namespaces, --all, --force, -w --watch, -i --stdin, -t --tty]
    text: [-n --namespace, --context --kube-context, --cluster, --user, -o --output, -l --selector,
           -c --container, --as, --token, --request-timeout, -v]
    read+existing+link: [-f --filename --values]
    read: [--kubeconfig, -k --kustomize]
    url: [-s --server]
gh:
  traits: [partial, exact]
  options:
    text: [-R --repo, -t --title, -b --body, -q --jq, --json, -X --method, -H --header, -L --limit]
    read: [--body-file, --input]
systemctl:
  traits: [partial]
  options: {flag: [--user, --now, --no-pager, -q --quiet], text: [-t --type], host: [-H --host]}
  port: 22
