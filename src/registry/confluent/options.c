/*
 * options.c
 *		Where the Confluent registry is, and how to log in to it.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "base/setting_trust.h"
#include "base/text.h"
#include "registry/confluent/confluent.h"

#define URL_SETTING "schema_registry.url"
#define HEADERS_SETTING "schema_registry.headers"

#define HEADER_NAME_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_."

#define OPTION(member, type) SR_SETTING(SrConfluentOptions, member, type)

static const SrKeyword auth_keywords[] = {
	{"none", SR_AUTH_NONE, false},
	{"basic", SR_AUTH_BASIC, false},
	{"bearer", SR_AUTH_BEARER, false},
	{"oauth", SR_AUTH_OAUTH, false},
	{NULL, 0, false},
};

const SrKeyword sr_apicurio_ids_keywords[] = {
	{"auto", SR_ID_WIDE, false},
	{"global", SR_ID_GLOBAL, false},
	{"content", SR_ID_PLAIN, false},
	{NULL, 0, false},
};

/* The check hook has made sure that the option parses. */
static List *
ParseBaseUrls(const char *url)
{
	List *base_urls;

	(void) SrBaseUrlsParse(url, &base_urls);
	return base_urls;
}

static bool
HasCredentials(List *base_urls)
{
	ListCell *cell;

	foreach(cell, base_urls)
	{
		if (((SrBaseUrl *) lfirst(cell))->user != NULL)
			return true;
	}
	return false;
}

static const char *
JoinUrls(List *base_urls)
{
	StringInfoData urls;
	ListCell *cell;

	initStringInfo(&urls);
	foreach(cell, base_urls)
		appendStringInfo(&urls, "%s%s", urls.len > 0 ? "," : "",
						 ((SrBaseUrl *) lfirst(cell))->url);
	return urls.data;
}

static bool
CheckUrl(char **value, void **extra, GucSource source)
{
	List *base_urls;

	return SrBaseUrlsCheck(*value, &base_urls) &&
		   (!HasCredentials(base_urls) || SrSecretCheckSource(source));
}

static const char *
ShowUrl(void)
{
	const char *url = GetConfigOption(URL_SETTING, false, false);
	List *base_urls = ParseBaseUrls(url);

	return HasCredentials(base_urls) ? JoinUrls(base_urls) : url;
}

List *
SrConfluentBaseUrls(const SrRegistry *registry)
{
	const SrConfluentOptions *options = registry->options;
	List *base_urls = ParseBaseUrls(options->url);

	if (SrHolder(registry) == NULL && HasCredentials(base_urls))
		SrSecretRequirePrivate(URL_SETTING);
	return base_urls;
}

static int
CompareBaseUrls(const ListCell *a, const ListCell *b)
{
	return strcmp(((SrBaseUrl *) lfirst(a))->url,
				  ((SrBaseUrl *) lfirst(b))->url);
}

const char *
SrConfluentIdentity(const SrRegistry *registry)
{
	const SrConfluentOptions *options = registry->options;
	List *base_urls = ParseBaseUrls(options->url);

	list_sort(base_urls, CompareBaseUrls);
	return JoinUrls(base_urls);
}

static bool
StartsHeader(const char *text)
{
	size_t length;

	text += strspn(text, " \t");
	length = strspn(text, HEADER_NAME_CHARACTERS);
	return length > 0 && text[length] == ':';
}

/* A header ends with its line, or at a comma that another header follows. */
static bool
ParseHeaders(const char *text, List **headers)
{
	while (*(text += strspn(text, ", \t\r\n")) != '\0')
	{
		size_t length = strcspn(text, ",\r\n");

		if (!StartsHeader(text))
			return false;
		while (text[length] == ',' && !StartsHeader(text + length + 1))
			length += 1 + strcspn(text + length + 1, ",\r\n");
		*headers = lappend(*headers, SrTrim(text, length));
		text += length;
	}
	return true;
}

static bool
HasAuthorization(List *headers)
{
	ListCell *cell;

	foreach(cell, headers)
	{
		if (pg_strncasecmp(lfirst(cell), "Authorization:", 14) == 0)
			return true;
	}
	return false;
}

static bool
CheckHeaders(char **value, void **extra, GucSource source)
{
	List *headers = NIL;

	if (ParseHeaders(*value, &headers))
		return !HasAuthorization(headers) || SrSecretCheckSource(source);
	GUC_check_errmsg("invalid value for parameter \"%s\"", HEADERS_SETTING);
	GUC_check_errhint("Write headers as \"Name: value, Name: value\".");
	return false;
}

/* Any header may carry a gateway's key, so only the names are shown. */
static const char *
ShowHeaders(void)
{
	StringInfoData names;
	List *headers = NIL;
	ListCell *cell;

	(void) ParseHeaders(GetConfigOption(HEADERS_SETTING, false, false),
						&headers);
	initStringInfo(&names);
	foreach(cell, headers)
	{
		const char *header = lfirst(cell);

		appendStringInfo(&names, "%s%.*s: ********", names.len > 0 ? ", " : "",
						 (int) strcspn(header, ":"), header);
	}
	return names.data;
}

List *
SrConfluentHeaders(const SrRegistry *registry)
{
	const SrConfluentOptions *options = registry->options;
	List *headers = NIL;

	(void) ParseHeaders(options->headers, &headers);
	if (SrHolder(registry) == NULL && HasAuthorization(headers))
		SrSecretRequirePrivate(HEADERS_SETTING);
	if (options->headers_file[0] != '\0' &&
		!ParseHeaders(SrSecretFileRead(options->headers_file), &headers))
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("file \"%s\" has a line that is not \"Name: value\"",
					   options->headers_file));
	return headers;
}

const SrSetting sr_confluent_settings[] = {
	{OPTION(url, TEXT), "Base URLs of a Confluent-compatible registry.",
	 .check = CheckUrl, .show = ShowUrl, .may_hold_secret = true,
	 .watched = true},
	{OPTION(headers, TEXT), "Further HTTP headers to send to the registry.",
	 .flags = GUC_SUPERUSER_ONLY | GUC_NO_SHOW_ALL, .check = CheckHeaders,
	 .show = ShowHeaders, .may_hold_secret = true},
	{OPTION(headers_file, TEXT),
	 "File of further HTTP headers to send to the registry.",
	 .credential = true, .privileged = true},
	{OPTION(auth, KEYWORD), "How to log in to the registry.", SR_AUTH_NONE,
	 .choices = auth_keywords},
	{OPTION(username, TEXT), "User name or API key for basic authentication.",
	 .credential = true},
	{OPTION(password, SECRET),
	 "Password or API secret for basic authentication."},
	{OPTION(token, SECRET), "Token for bearer authentication."},
	{OPTION(oauth_token_url, TEXT), "URL of the OAuth token endpoint.",
	 .check = SrEndpointWithQueryCheck},
	{OPTION(oauth_client_id, TEXT), "OAuth client id.", .credential = true},
	{OPTION(oauth_client_secret, SECRET), "OAuth client secret."},
	{OPTION(oauth_scope, TEXT), "OAuth scope to ask for."},
	{OPTION(apicurio_ids, KEYWORD),
	 "Which of Apicurio's ids the ids of eight bytes are.", SR_ID_WIDE,
	 .choices = sr_apicurio_ids_keywords, .watched = true},
	{NULL},
};
