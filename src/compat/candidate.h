/*
 * candidate.h
 *		Checks of a new schema by itself, which hold in every mode.
 */
#ifndef SR_CANDIDATE_H
#define SR_CANDIDATE_H

#include "compat/compat.h"

/* An SrIssue for each thing in the schema's own text that the rules lack */
extern List *SrUnsupportedIssues(const SrSchema *schema, SrRules rules);

/* An SrIssue for each of the names (C strings) that a top-level field has */
extern List *SrReservedFieldIssues(const SrSchema *schema, List *names);

#endif
