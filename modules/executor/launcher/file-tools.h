/* The file tools, for a process that is already confined. They need only the C library. */
#ifndef CW_LAUNCHER_FILE_TOOLS_H
#define CW_LAUNCHER_FILE_TOOLS_H

/* Each uses the standard streams, as a program would, and returns an exit status. */
int tool_read_file(const char *path);
int tool_write_file(const char *path); /* from standard input; makes missing parent folders */
int tool_list_dir(const char *path);   /* sorted, a name a line, with "/" after a folder's */

#endif
