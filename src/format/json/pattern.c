/*
 * pattern.c
 *		JSON Schema's regular expressions: ECMAScript's, run by PCRE2.
 *
 * PCRE2 takes all its memory from the current memory context, so there is
 * nothing to release, even when a cancel jumps out of a match.
 */
#include "postgres.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "format/json/pattern.h"

#define MATCH_LIMIT 10000000
#define HEAP_LIMIT_KB (256 * 1024)

/* ECMAScript's \s, for use within brackets; PCRE2's knows only ASCII. */
#define SPACES "\\s\\p{Z}\\ufeff"

/* And its \S, as nothing can be negated there */
#define NON_SPACES \
	"\\x00-\\x08\\x0e-\\x1f\\x21-\\x9f\\xa1-\\u167f\\u1681-\\u1fff" \
	"\\u200b-\\u2027\\u202a-\\u202e\\u2030-\\u205e\\u2060-\\u2fff" \
	"\\u3001-\\ufefe\\uff00-\\u{10ffff}"

#define ANY_BUT_LINE_END "[^\\n\\r\\u2028\\u2029]"

#define UNIT_ESCAPE_LENGTH 6 /* as in \u00e9 */

struct SrJsonPattern
{
	const char *source;
	pcre2_general_context *memory;
	pcre2_match_context *limits;
	pcre2_code *code;
};

static void *
Allocate(size_t size, void *unused)
{
	return palloc_extended(size, MCXT_ALLOC_HUGE);
}

static void
Release(void *pointer, void *unused)
{
	if (pointer != NULL)
		pfree(pointer);
}

static int
AllowCancel(pcre2_callout_block *block, void *unused)
{
	CHECK_FOR_INTERRUPTS();
	return 0;
}

static void
AppendEscape(StringInfo result, char letter, bool in_class)
{
	if (letter == 's')
		appendStringInfoString(result, in_class ? SPACES : "[" SPACES "]");
	else if (letter == 'S')
		appendStringInfoString(result, in_class ? NON_SPACES : "[^" SPACES "]");
	else if (letter == 'v')
		appendStringInfoString(result, "\\x0b");
	else
	{
		appendStringInfoChar(result, '\\');
		appendStringInfoChar(result, letter);
	}
}

/* Whether an escape such as \w, which cannot bound a range, starts here */
static bool
IsSetEscape(const char *at, const char *end)
{
	return end - at >= 2 && at[0] == '\\' && at[1] != '\0' &&
		   strchr("dDsSwW", at[1]) != NULL;
}

/* The UTF-16 code unit whose escape starts here, or 0 */
static pg_wchar
EscapedUnit(const char *at, const char *end)
{
	char digits[5] = {0};

	if (end - at < UNIT_ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'u')
		return 0;
	memcpy(digits, at + 2, 4);
	return strspn(digits, "0123456789abcdefABCDEF") == 4
			   ? (pg_wchar) strtoul(digits, NULL, 16)
			   : 0;
}

/* The character whose escaped surrogate pair starts here, or 0 */
static pg_wchar
EscapedPair(const char *at, const char *end)
{
	pg_wchar first = EscapedUnit(at, end);
	pg_wchar second = is_utf16_surrogate_first(first)
						  ? EscapedUnit(at + UNIT_ESCAPE_LENGTH, end)
						  : 0;

	return is_utf16_surrogate_second(second)
			   ? surrogate_pair_to_codepoint(first, second)
			   : 0;
}

/* Unicode's long names for general categories, which PCRE2 lacks */
static const char *const categories[][2] = {
	{"Cased_Letter", "L&"},
	{"Close_Punctuation", "Pe"},
	{"Combining_Mark", "M"},
	{"Connector_Punctuation", "Pc"},
	{"Control", "Cc"},
	{"Currency_Symbol", "Sc"},
	{"Dash_Punctuation", "Pd"},
	{"Decimal_Number", "Nd"},
	{"Enclosing_Mark", "Me"},
	{"Final_Punctuation", "Pf"},
	{"Format", "Cf"},
	{"Initial_Punctuation", "Pi"},
	{"Letter", "L"},
	{"Letter_Number", "Nl"},
	{"Line_Separator", "Zl"},
	{"Lowercase_Letter", "Ll"},
	{"Mark", "M"},
	{"Math_Symbol", "Sm"},
	{"Modifier_Letter", "Lm"},
	{"Modifier_Symbol", "Sk"},
	{"Nonspacing_Mark", "Mn"},
	{"Number", "N"},
	{"Open_Punctuation", "Ps"},
	{"Other", "C"},
	{"Other_Letter", "Lo"},
	{"Other_Number", "No"},
	{"Other_Punctuation", "Po"},
	{"Other_Symbol", "So"},
	{"Paragraph_Separator", "Zp"},
	{"Private_Use", "Co"},
	{"Punctuation", "P"},
	{"Separator", "Z"},
	{"Space_Separator", "Zs"},
	{"Spacing_Mark", "Mc"},
	{"Surrogate", "Cs"},
	{"Symbol", "S"},
	{"Titlecase_Letter", "Lt"},
	{"Unassigned", "Cn"},
	{"Uppercase_Letter", "Lu"},
	{"cntrl", "Cc"},
	{"digit", "Nd"},
	{"punct", "P"},
};

/*
 * If an escape such as \p{Letter} starts here, respell it and return its
 * length.
 */
static int
AppendCategory(StringInfo result, const char *at, const char *end)
{
	const char *name = at + 3;

	if (end - at < 4 || at[0] != '\\' || (at[1] != 'p' && at[1] != 'P') ||
		at[2] != '{')
		return 0;
	for (int i = 0; i < lengthof(categories); i++)
	{
		int length = (int) strlen(categories[i][0]);

		if (end - name > length && name[length] == '}' &&
			memcmp(name, categories[i][0], length) == 0)
		{
			appendStringInfo(result, "\\%c{%s}", at[1], categories[i][1]);
			return length + 4;
		}
	}
	return 0;
}

/* Respell what the dialects read differently and no option of PCRE2 covers. */
static void
Translate(StringInfo result, const char *at, const char *end)
{
	bool in_class = false;
	bool after_set = false;

	for (; at < end; at++)
	{
		bool is_set = IsSetEscape(at, end);
		pg_wchar paired = EscapedPair(at, end);
		int category_length = AppendCategory(result, at, end);

		if (category_length > 0)
			at += category_length - 1;
		else if (paired != 0)
		{
			appendStringInfo(result, "\\u{%x}", paired);
			at += 2 * UNIT_ESCAPE_LENGTH - 1;
		}
		else if (*at == '\\' && at + 1 < end)
			AppendEscape(result, *++at, in_class);
		else if (*at == '.' && !in_class)
			appendStringInfoString(result, ANY_BUT_LINE_END);
		else if (in_class &&
				 (*at == '[' ||
				  (*at == '-' && (after_set || IsSetEscape(at + 1, end)))))
			AppendEscape(result, *at, in_class);
		else
		{
			if (*at == '[' || *at == ']')
				in_class = *at == '[';
			appendStringInfoChar(result, *at);
		}
		after_set = is_set;
	}
}

SrJsonPattern *
SrJsonPatternCompile(const char *source, int length, SrError *error)
{
	SrJsonPattern *pattern = palloc(sizeof(SrJsonPattern));
	pcre2_compile_context *dialect;
	StringInfoData translated;
	PCRE2_SIZE offset;
	int status;

	pattern->source = pnstrdup(source, length);
	pattern->memory = pcre2_general_context_create(Allocate, Release, NULL);

	/*
	 * The match limit starts afresh at each position in the text, so call out
	 * at each of them.
	 */
	initStringInfo(&translated);
	appendStringInfoString(&translated, "(?C)");
	Translate(&translated, source, source + length);

	dialect = pcre2_compile_context_create(pattern->memory);
	pcre2_set_compile_extra_options(
		dialect, PCRE2_EXTRA_ALT_BSUX | PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
	pattern->code = pcre2_compile(
		(PCRE2_SPTR) translated.data, translated.len,
		PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALLOW_EMPTY_CLASS |
			PCRE2_MATCH_UNSET_BACKREF | PCRE2_NEVER_BACKSLASH_C,
		&status, &offset, dialect);
	pcre2_compile_context_free(dialect);
	pfree(translated.data);

	if (pattern->code == NULL)
	{
		PCRE2_UCHAR reason[128];

		pcre2_get_error_message(status, reason, sizeof(reason));
		SrFail(error, SR_ERRCODE_BAD_SCHEMA, "invalid pattern \"%s\": %s",
			   pattern->source, (char *) reason);
		return NULL;
	}

	pattern->limits = pcre2_match_context_create(pattern->memory);
	pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
	pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT_KB);
	pcre2_set_callout(pattern->limits, AllowCancel, NULL);
	return pattern;
}

bool
SrJsonPatternMatches(const SrJsonPattern *pattern, const char *text, int length)
{
	pcre2_match_data *match = pcre2_match_data_create(1, pattern->memory);
	int status = pcre2_match(pattern->code, (PCRE2_SPTR) text, length, 0,
							 PCRE2_NO_UTF_CHECK, match, pattern->limits);

	pcre2_match_data_free(match);
	if (status < PCRE2_ERROR_NOMATCH)
	{
		PCRE2_UCHAR reason[128];

		pcre2_get_error_message(status, reason, sizeof(reason));
		ereport(ERROR, errcode(SR_ERRCODE_LIMIT),
				errmsg("could not match pattern \"%s\": %s", pattern->source,
					   (char *) reason),
				errhint("Rewrite the pattern so that it backtracks less."));
	}
	return status >= 0;
}
