/*
 * keyword.h
 *		Arguments that name one of a few choices.
 */
#ifndef SR_KEYWORD_H
#define SR_KEYWORD_H

#include "utils/guc.h"

/* Choices are listed as for an enum setting, so that one list serves both. */
typedef struct config_enum_entry SrKeyword;

/* Match in any letter case, or raise an error that lists the choices. */
extern int SrKeywordParse(const SrKeyword *choices, const char *word,
						  const char *argument);
extern const char *SrKeywordName(const SrKeyword *choices, int value);

#endif
