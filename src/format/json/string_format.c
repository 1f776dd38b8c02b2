/*
 * string_format.c
 *		The values of JSON Schema's "format" that can be asserted.
 *
 * These are the formats that Glue's serializer checks, and draft 2019-09's two
 * new ones.  Repetitions are possessive, so a match takes linear time.
 */
#include "postgres.h"

#include "utils/datetime.h"
#include "utils/memutils.h"

#include "format/json/keyword.h"
#include "format/json/pattern.h"
#include "format/json/string_format.h"

#define HEX "[0-9A-Fa-f]"

/* RFC 3339 */
#define FULL_DATE "\\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\\d|3[01])"
#define HOUR_MINUTE "(?:[01]\\d|2[0-3]):[0-5]\\d"
#define FULL_TIME \
	HOUR_MINUTE ":(?:[0-5]\\d|60)(?:\\.\\d++)?(?:[Zz]|[+-]" HOUR_MINUTE ")"
#define DURATION_TIME \
	"T(?:\\d++H(?:\\d++M(?:\\d++S)?)?|\\d++M(?:\\d++S)?|\\d++S)"
#define DURATION_DATE \
	"(?:\\d++Y(?:\\d++M(?:\\d++D)?)?|\\d++M(?:\\d++D)?|\\d++D)"
#define DURATION \
	"P(?:" DURATION_DATE "(?:" DURATION_TIME ")?|" DURATION_TIME "|\\d++W)"

#define DATE_LENGTH 10

/*
 * RFC 4291: eight groups, or fewer with "::".  IPv4 may stand for the last two.
 */
#define OCTET "(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 OCTET "(?:\\." OCTET "){3}"
#define GROUP HEX "{1,4}"
#define GROUPS(count) "(?:" GROUP ":){" count "}"
#define LAST_TWO "(?:" GROUP ":" GROUP "|" IPV4 ")"
#define BEFORE_GAP(more) "(?:" GROUPS("0," more) GROUP ")?::"
/* clang-format off */
#define IPV6 \
	"(?:(?:" GROUPS("6") "|::" GROUPS("5") "|" BEFORE_GAP("0") GROUPS("4") \
	"|" BEFORE_GAP("1") GROUPS("3") "|" BEFORE_GAP("2") GROUPS("2") \
	"|" BEFORE_GAP("3") GROUPS("1") "|" BEFORE_GAP("4") ")" LAST_TWO \
	"|" BEFORE_GAP("5") GROUP "|" BEFORE_GAP("6") ")"

/* RFC 1123 and RFC 5321 */
#define LABEL "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
#define HOSTNAME "(?![^]{254})" LABEL "(?:\\." LABEL ")*+"
#define ATOM "[\\w!#$%&'*+/=?^`{|}~-]++"
#define EMAIL \
	"(?:" ATOM "(?:\\." ATOM ")*+|\"(?:[ !#-\\[\\]-~]++|\\\\[ -~])*+\")" \
	"@(?:" HOSTNAME "|\\[(?:" IPV4 "|IPv6:" IPV6 ")\\])"

/* RFC 3986 */
#define ESCAPE "%" HEX "{2}"
#define URI_TEXT(others) "(?:[\\w.~!$&'()*+,;=" others "-]++|" ESCAPE ")*+"
#define SCHEME "[A-Za-z][A-Za-z0-9+.-]*+:"
#define HOST \
	"(?:\\[(?:" IPV6 "|[Vv]" HEX "++\\.[\\w.~!$&'()*+,;=:-]++)\\]|" URI_TEXT("") ")"
#define AFTER_SCHEME \
	"(?://(?:" URI_TEXT(":") "@)?" HOST "(?::\\d*+)?(?![^/?#])|(?!//))" \
	URI_TEXT(":@/") "(?:\\?" URI_TEXT(":@/?") ")?(?:#" URI_TEXT(":@/?") ")?"
#define URI_REFERENCE "(?:" SCHEME "|(?![^/?#:]*+:))" AFTER_SCHEME

/* RFC 6570 */
#define NAME_PART "(?:\\w++|" ESCAPE ")++"
#define VARIABLE NAME_PART "(?:\\." NAME_PART ")*+(?::[1-9]\\d{0,3}|\\*)?"
#define URI_TEMPLATE \
	"(?:[^\\x00-\\x20\\x7f-\\x9f\"%<>\\\\^`{|}]++|" ESCAPE \
	"|\\{[+#./;?&=,!@|]?" VARIABLE "(?:," VARIABLE ")*+\\})*+"
/* clang-format on */

/* RFC 6901 */
#define POINTER "(?:/(?:[^~]++|~[01])*+)?"

static int
TwoDigits(const char *text)
{
	return (text[0] - '0') * 10 + (text[1] - '0');
}

static bool
DayExists(const char *text, int length)
{
	int year = TwoDigits(text) * 100 + TwoDigits(text + 2);

	return TwoDigits(text + 8) <=
		   day_tab[isleap(year)][TwoDigits(text + 5) - 1];
}

static int
Minutes(const char *text)
{
	return TwoDigits(text) * MINS_PER_HOUR + TwoDigits(text + 3);
}

/* Only the last minute of a day in UTC can have a leap second. */
static bool
SecondExists(const char *text, int length)
{
	const int day = HOURS_PER_DAY * MINS_PER_HOUR;
	const char *offset = text + length - strlen("+00:00");
	int minute = Minutes(text);

	if (TwoDigits(text + 6) < SECS_PER_MINUTE)
		return true;
	if (*offset == '+' || *offset == '-')
		minute +=
			*offset == '+' ? day - Minutes(offset + 1) : Minutes(offset + 1);
	return minute % day == day - 1;
}

static bool
InstantExists(const char *text, int length)
{
	return DayExists(text, DATE_LENGTH) &&
		   SecondExists(text + DATE_LENGTH + 1, length - DATE_LENGTH - 1);
}

static bool
IsPattern(const char *text, int length)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "JSON Schema pattern", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	SrError error;
	bool valid = SrJsonPatternCompile(text, length, &error) != NULL;

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return valid;
}

static const SrStringFormat formats[] = {
	{"date", FULL_DATE, DayExists},
	{"date-time", FULL_DATE "[Tt]" FULL_TIME, InstantExists},
	{"duration", DURATION},
	{"email", EMAIL},
	{"hostname", HOSTNAME},
	{"ipv4", IPV4},
	{"ipv6", IPV6},
	{"json-pointer", POINTER},
	{"regex", NULL, IsPattern},
	{"relative-json-pointer", "(?:0|[1-9]\\d*+)(?:#|" POINTER ")"},
	{"time", FULL_TIME, SecondExists},
	{"uri", SCHEME AFTER_SCHEME},
	{"uri-reference", URI_REFERENCE},
	{"uri-template", URI_TEMPLATE},
	{"uuid", HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}"},
};

const SrStringFormat *
SrStringFormatNamed(const SrValue *name)
{
	for (int i = 0; i < lengthof(formats); i++)
	{
		if (SrJsonIsString(name, formats[i].name))
			return &formats[i];
	}
	return NULL;
}

/* A grammar is compiled on first use, and kept for the session. */
static const SrJsonPattern *
GrammarOf(const SrStringFormat *format)
{
	static const SrJsonPattern *compiled[lengthof(formats)];
	const SrJsonPattern **kept = &compiled[format - formats];

	if (*kept == NULL)
	{
		const char *source = psprintf("^(?:%s)$", format->grammar);
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
		SrError error;

		*kept = SrJsonPatternCompile(source, (int) strlen(source), &error);
		MemoryContextSwitchTo(caller);
		if (*kept == NULL)
			SrRaise(&error);
	}
	return *kept;
}

bool
SrStringHasFormat(const SrStringFormat *format, const char *text, int length)
{
	return (format->grammar == NULL ||
			SrJsonPatternMatches(GrammarOf(format), text, length)) &&
		   (format->check == NULL || format->check(text, length));
}
