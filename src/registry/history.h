/*
 * history.h
 *		Testing a candidate against the versions of a subject.
 */
#ifndef SR_HISTORY_H
#define SR_HISTORY_H

#include "registry/registry.h"

typedef struct SrVersionIssue
{
	int version; /* 0 for a fault of the candidate by itself */
	SrIssue issue;
} SrVersionIssue;

/* Parse strictly, and raise what is wrong. */
extern const SrSchema *SrParseCandidate(const SrDefinition *definition);

/* The same, but leniently, for what a registry already holds */
extern const SrSchema *SrParseVersion(const SrSubject *subject,
									  const SrVersion *version);

/*
 * The candidate's own SrVersionIssues, then those against each version that the
 * mode covers, newest first.  With stop_early, only the first group of them.
 */
extern List *SrHistoryIssues(const SrSubject *subject,
							 const SrSubjectConfig *config,
							 const SrSchema *candidate, bool stop_early);

#endif
