/* The verbs that the command itself carries out. argv[0] is the verb. */
#ifndef CW_TOOLS_VERBS_H
#define CW_TOOLS_VERBS_H

int verb_check(int argc, char **argv);
int verb_authorize(int argc, char **argv);
int verb_run(int argc, char **argv);
int verb_approvals(int argc, char **argv);
int verb_approve(int argc, char **argv);

#endif
