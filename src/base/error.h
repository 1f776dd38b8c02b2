/*
 * error.h
 *		Errors as values.
 *
 * What is wrong with one row or one schema (SQLSTATE class 22, a limit, an
 * unknown id) is returned in an SrError, so that callers can skip the row
 * without a subtransaction.  Everything else, such as an outage or a cancel,
 * is raised where it happens, and so cannot be mistaken for a bad row.
 *
 * A function that takes an SrError fills it only when it returns false or
 * NULL.  Callers need not initialize it.
 */
#ifndef SR_ERROR_H
#define SR_ERROR_H

#include "nodes/pg_list.h"

/* A frame or body that does not follow its format (22P03) */
#define SR_ERRCODE_MALFORMED ERRCODE_INVALID_BINARY_REPRESENTATION
/* A schema that cannot be used (22023) */
#define SR_ERRCODE_BAD_SCHEMA ERRCODE_INVALID_PARAMETER_VALUE
/* Past a limit (54000) */
#define SR_ERRCODE_LIMIT ERRCODE_PROGRAM_LIMIT_EXCEEDED

typedef struct SrError
{
	int sqlstate;
	const char *message;
	const char *detail; /* may be NULL */
	const char *hint;	/* may be NULL */
	const char *schema; /* such as "schema id 7"; may be NULL */
	List *path;			/* C strings, innermost step first */
	int64 offset;		/* in the payload, or -1 */
	bool must_raise;	/* was caught on its way up, so cannot be skipped */
} SrError;

/*
 * These all return false, so that a failure is one statement.  SrFail starts
 * an error; the others add to it as the stack unwinds.
 */
extern bool SrFail(SrError *error, int sqlstate, const char *fmt, ...)
	pg_attribute_printf(3, 4) pg_attribute_cold;
extern bool SrErrorHint(SrError *error, const char *hint) pg_attribute_cold;
extern bool SrErrorAt(SrError *error, int64 offset) pg_attribute_cold;
extern bool SrErrorInField(SrError *error, const char *name,
						   int length) pg_attribute_cold;
extern bool SrErrorInItem(SrError *error, int64 index) pg_attribute_cold;

/* A copy, with all its parts, in the current memory context */
extern SrError SrErrorCopy(const SrError *error);

/* The message, with the schema, field path and byte offset that are known. */
extern char *SrErrorMessage(const SrError *error);

extern void SrRaise(const SrError *error) __attribute__((noreturn));

#endif
