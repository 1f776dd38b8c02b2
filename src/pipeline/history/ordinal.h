/*
 * ordinal.h
 *		A value that orders events, in a form that outlasts a change of type.
 */
#ifndef SR_PIPELINE_HISTORY_ORDINAL_H
#define SR_PIPELINE_HISTORY_ORDINAL_H

#include "lib/stringinfo.h"

#include "value/value.h"

/* These numbers are stored, and must never change. */
typedef enum SrOrdinalKind
{
	SR_ORDINAL_NONE = 0,
	SR_ORDINAL_INTEGER = 1,
	SR_ORDINAL_INSTANT = 2,
	SR_ORDINAL_NUMERIC = 3, /* the text of any other number */
	SR_ORDINAL_TEXT = 4,	/* sorts by its bytes */
	SR_ORDINAL_LOG_FILE = 5 /* a name, a dot and a serial number */
} SrOrdinalKind;

typedef struct SrOrdinal
{
	uint8 kind;	 /* an SrOrdinalKind */
	uint8 unit;	 /* what an instant counted on the wire; see ordinal.c */
	int16 nanos; /* of an instant, past its microseconds */
	int32 length;
	union
	{
		int64 number; /* for an instant, microseconds since 1970 */
		const char *data;
	};
} SrOrdinal;

/* What a comparison gives, besides -1, 0 and 1, if it cannot tell */
#define SR_UNORDERED 2

static inline SrOrdinal
SrIntegerOrdinal(int64 number)
{
	return (SrOrdinal){SR_ORDINAL_INTEGER, .number = number};
}

/* The result points to the bytes. */
static inline SrOrdinal
SrBytesOrdinal(const char *data, int length)
{
	return (SrOrdinal){SR_ORDINAL_TEXT, .length = length, .data = data};
}

/* Whether a column of this type, which is not a domain, gives ordinals */
extern bool SrIsOrdinalType(Oid typid);
extern SrOrdinal SrColumnOrdinal(Datum value, Oid typid);

/*
 * For a field of a message, whose type may be NULL.  In Debezium's "source", a
 * string may also be a number or the name of a log file.  A value that has no
 * order gives SR_ORDINAL_NONE.
 */
extern SrOrdinal SrFieldOrdinal(const SrValue *value, const SrType *type,
								bool in_source);

/* Two missing values are equal, and one is unordered against any other. */
extern int SrCompareOrdinals(const SrOrdinal *a, const SrOrdinal *b);

extern void SrPackOrdinal(StringInfo out, const SrOrdinal *ordinal);

extern void SrReportCorruptHistory(void) pg_attribute_cold
	__attribute__((noreturn));

/* These read at the cursor, and raise an error for corrupt bytes. */
extern uint64 SrUnpackUnsigned(StringInfo in);
extern const char *SrUnpackBytes(StringInfo in, int length);
extern SrOrdinal SrUnpackOrdinal(StringInfo in);

#endif
