/*
 * history.h
 *		Testing a candidate against the versions of a subject.
 */
#ifndef SR_HISTORY_H
#define SR_HISTORY_H

#include "registry/registry.h"

typedef struct SrVersionIssue
{
	int version;
	SrIssue issue;
} SrVersionIssue;

/* Parse strictly, and raise what is wrong. */
extern const SrSchema *SrParseCandidate(const SrDefinition *definition);

/*
 * The SrVersionIssues against each version that the mode covers, newest first.
 * With stop_early, only those against the first version that has any.
 */
extern List *SrHistoryIssues(const SrSubject *subject,
							 const SrSubjectConfig *config,
							 const SrSchema *candidate, bool stop_early);

#endif
