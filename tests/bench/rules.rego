# The rules of workload.py, for OPA. Every list is a lookup in data, and none is searched.
package callward

default allow := false

allow if data.tools[input.tool]

allow if {
	input.tool == "http_request"
	labels := split(lower(split(input.args.url, "/")[2]), ".")
	some start, _ in labels
	data.domains[concat(".", array.slice(labels, start, count(labels)))]
}

allow if {
	input.tool == "read_file"
	strings.any_prefix_match(open_path, data.read)
}

allow if {
	input.tool == "write_file"
	strings.any_prefix_match(open_path, data.write)
}

open_path := path if {
	path := input.args.path
	not contains(path, "/../")
	not strings.any_prefix_match(path, data.deny)
}
