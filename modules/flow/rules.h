/* An entry's labels and rules, made ready for voting. */
#ifndef CW_FLOW_RULES_H
#define CW_FLOW_RULES_H

#include "selector.h"

/* A set of an entry's labels: bit N stands for labels[N]. */
typedef uint64_t label_set;

#define LABELS_MAX 64
#define LABEL_BIT(index) ((label_set)1 << (index))

struct label {
	struct cw_str name;
	struct selector selector;
};

struct rule {
	const struct cw_value *source;
	enum cw_vote vote;
	label_set after;
	struct selector selector; /* if it is empty, the rule is about every call */
};

struct flow {
	struct label labels[LABELS_MAX];
	size_t label_count;
	label_set immediate; /* those that count against the very action that earns them */
	struct rule *rules;  /* those that deny come first */
	size_t rule_count;
	enum cw_vote unknown; /* for a rule that might fit: deny, ask or abstain */
};

extern const struct cw_option flow_options[];

int flow_open(const struct cw_host *cw, struct cw_setup *setup, const struct cw_value *options,
	      void **state, struct cw_error *err);

/* The set of the one label with this name; empty if the entry has none. */
label_set flow_label(const struct flow *flow, struct cw_str name);

#endif
