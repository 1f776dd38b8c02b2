/*
 * text.h
 *		Small pieces of parsing that several areas need.
 */
#ifndef SR_TEXT_H
#define SR_TEXT_H

#include "common/string.h"
#include "parser/scansup.h"

/* The length of the byte-order mark that an editor may have saved, or 0 */
static inline int
SrByteOrderMarkLength(const char *text, Size length)
{
	return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

/* A hexadecimal digit's value, or -1 */
static inline int
SrHexDigit(uint8 byte)
{
	/* Each is one too high, so that zero means none. */
	static const uint8 values[256] = {
		['0'] = 1,	['1'] = 2,	['2'] = 3,	['3'] = 4,	['4'] = 5,	['5'] = 6,
		['6'] = 7,	['7'] = 8,	['8'] = 9,	['9'] = 10, ['a'] = 11, ['b'] = 12,
		['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
		['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
	};

	return values[byte] - 1;
}

/* Whether the text, which may be NULL, is just a decimal integer */
static inline bool
SrParseInt(const char *text, int *number)
{
	char *end;

	if (text == NULL)
		return false;
	errno = 0;
	*number = strtoint(text, &end, 10);
	return errno == 0 && end != text && *end == '\0';
}

/* A copy of the text without white space at either end */
static inline char *
SrTrim(const char *text, size_t length)
{
	for (; length > 0 && scanner_isspace(text[0]); length--)
		text++;
	while (length > 0 && scanner_isspace(text[length - 1]))
		length--;
	return pnstrdup(text, length);
}

#endif
