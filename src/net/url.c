/*
 * url.c
 *		Base URLs, and text that goes into a URL or a form.
 */
#include "postgres.h"

#include <curl/curl.h>

#include "base/text.h"
#include "net/url.h"

static char *
AdoptCurlString(char *text)
{
	char *copy;

	if (text == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	copy = pstrdup(text);
	curl_free(text);
	return copy;
}

char *
SrUrlEscape(const char *text)
{
	return AdoptCurlString(curl_easy_escape(NULL, text, 0));
}

char *
SrUrlWithoutFinalSlash(const char *url)
{
	size_t length = strlen(url);

	while (length > 0 && url[length - 1] == '/')
		length--;
	return pnstrdup(url, length);
}

static bool
IsBaseUrl(const char *url)
{
	CURLU *parsed = curl_url();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);

	curl_url_cleanup(parsed);
	return code == CURLUE_OK && strpbrk(url, "?# ") == NULL;
}

/*
 * All before the last "@" counts as credentials.  Generated secrets often hold
 * a slash, and a stricter reading would take the rest for a path and show it.
 */
static SrServer *
ParseServer(char *url)
{
	SrServer *server = palloc0(sizeof(SrServer));
	bool secure = pg_strncasecmp(url, "https://", 8) == 0;
	char *host;
	char *at;

	if (!secure && pg_strncasecmp(url, "http://", 7) != 0)
		return NULL;
	host = url + (secure ? 8 : 7);
	at = strrchr(host, '@');
	if (at != NULL)
	{
		char *colon = memchr(host, ':', at - host);

		*at = '\0';
		if (colon != NULL)
			*colon = '\0';
		server->user = AdoptCurlString(curl_easy_unescape(NULL, host, 0, NULL));
		server->password = AdoptCurlString(
			curl_easy_unescape(NULL, colon ? colon + 1 : "", 0, NULL));
		host = at + 1;
	}
	server->url = SrUrlWithoutFinalSlash(
		psprintf("%s://%s", secure ? "https" : "http", host));
	return host[0] != '\0' && host[0] != '/' && IsBaseUrl(server->url) ? server
																	   : NULL;
}

bool
SrServersParse(const char *urls, List **servers)
{
	*servers = NIL;
	while (*urls != '\0')
	{
		size_t length = strcspn(urls, ",");
		SrServer *server = ParseServer(SrTrim(urls, length));

		if (server == NULL)
			return false;
		*servers = lappend(*servers, server);
		urls += length + (urls[length] == ',');
	}
	return true;
}

bool
SrServersCheck(const char *urls, List **servers)
{
	if (SrServersParse(urls, servers))
		return true;
	GUC_check_errmsg("invalid URL in a setting of schema_registry");
	GUC_check_errdetail(
		"A URL must start with \"http://\" or \"https://\", and have no query.");
	return false;
}

bool
SrEndpointCheck(char **value, void **extra, GucSource source)
{
	List *servers;

	if (!SrServersCheck(*value, &servers))
		return false;
	if (servers == NIL || (list_length(servers) == 1 &&
						   ((SrServer *) linitial(servers))->user == NULL))
		return true;
	GUC_check_errmsg("an endpoint must be one URL, without credentials");
	return false;
}

bool
SrEndpointWithQueryCheck(char **value, void **extra, GucSource source)
{
	size_t length = strcspn(*value, "?");
	char *base = pnstrdup(*value, length);

	/* A question mark before an "@" may be part of a password. */
	if (length == 0 || strpbrk(*value + length, "@# \t\r\n") != NULL)
		return SrEndpointCheck(value, extra, source);
	return SrEndpointCheck(&base, extra, source);
}

List *
SrServerAt(const char *url)
{
	SrServer *server = palloc0(sizeof(SrServer));

	server->url = url;
	return list_make1(server);
}
