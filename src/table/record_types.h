/*
 * record_types.h
 *		The record types that a load meets, and what to tell its user of them.
 */
#ifndef SR_TABLE_RECORD_TYPES_H
#define SR_TABLE_RECORD_TYPES_H

#include "table/options.h"

/* Start it zeroed. */
typedef struct SrRecordTypes
{
	List *loaded;  /* for each type, a list of all its names as C strings */
	List *skipped; /* C strings; empty for a type without a name */
	const SrFormat *ignores_message_type; /* may be NULL */
	bool has_news; /* a type was met since the last report */
} SrRecordTypes;

/* Take in a producer, and allocate in the current memory context. */
extern void SrRecordTypesAdd(SrRecordTypes *types,
							 const SrSourceOptions *options,
							 const SrProducer *producer);

/*
 * Whether a type is among the loaded ones.  One without a name is if none has.
 */
extern bool SrRecordTypesHave(const SrRecordTypes *types, const SrType *type);

static inline bool
SrRecordTypesAreMixed(const SrRecordTypes *types,
					  const SrSourceOptions *options)
{
	return options->decode.record_type == NULL &&
		   list_length(types->loaded) > 1;
}

/* For an error that such types may have caused */
extern char *SrMixedTypesHint(const SrRecordTypes *types);

/*
 * Warn if types were mixed, or if record_type has matched no message.  The
 * latter is an error if it is required to have matched, or if it differs from a
 * skipped type's name only in its namespace or letter case.
 */
extern void SrRecordTypesReport(SrRecordTypes *types,
								const SrSourceOptions *options, bool required);

/* The type itself, or a union's branches: those that are records with a name */
extern List *SrNamedRecordsOf(const SrType *type);

/* For use within ereport: list the names, and hint at the likeliest one. */
extern int SrSuggestRecordType(const char *given, List *names);

#endif
