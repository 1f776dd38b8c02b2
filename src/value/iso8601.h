/*
 * iso8601.h
 *		Reading dates, times and durations in ISO 8601.
 */
#ifndef SR_ISO8601_H
#define SR_ISO8601_H

#include "value/builder.h"

/*
 * Unlike PostgreSQL's input functions, this keeps nanoseconds, depends on no
 * setting, never throws, and knows no "now".
 */
extern bool SrParseIso8601(SrBuilder *builder, SrValue *value,
						   SrLogical logical, const char *text, int length);

#endif
