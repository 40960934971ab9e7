# What the tools of @modelcontextprotocol/server-filesystem do. This file permits no path: add a
# `filesystem` entry. The server starts a relative path at its first folder, so make that the
# workspace.
version: 1
tools:
  read_file: {read: path}
  read_text_file: {read: path}
  read_media_file: {read: path}
  read_multiple_files: {read: paths}
  get_file_info: {read: path}
  # These read names, not contents.
  list_directory: {read: path}
  list_directory_with_sizes: {read: path}
  directory_tree: {read: path}
  search_files: {read: path}
  list_allowed_directories: {}
  write_file: {write: path}
  edit_file: {read: path, write: path}
  create_directory: {write: path}
  move_file:
    delete: {arg: source, recursive: true}
    write: {arg: destination, recursive: true}
