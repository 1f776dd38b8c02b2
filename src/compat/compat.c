/*
 * compat.c
 *		Whether one schema can follow another.
 */
#include "postgres.h"

#include "compat/compat.h"

const SrKeyword sr_rules_keywords[] = {
	{"confluent", SR_RULES_CONFLUENT, false},
	{"glue", SR_RULES_GLUE, false},
	{NULL, 0, false},
};
List *
SrCompatibilityIssues(const SrSchema *new_schema, const SrSchema *old_schema,
					  SrMode mode, SrRules rules)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("compatibility checks are not supported"));
}
