/*
 * transfer.c
 *		One exchange with one host, through libcurl.
 *
 * No error may be raised while libcurl is on the stack.  So its callbacks avoid
 * palloc, and interrupts are served between the steps of the multi interface.
 */
#include "postgres.h"

#include <curl/curl.h>

#include "libpq/pqsignal.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/wait_event.h"

#include "base/error.h"
#include "base/text.h"
#include "net/transfer.h"

#define AWS_ERROR_HEADER "X-Amzn-ErrorType:"

#define POLL_INTERVAL 20				 /* ms between looks for a cancel */
#define LINK_LOCAL_CONNECT_TIMEOUT 1000L /* ms */
#define MAX_IDLE_CONNECTIONS 4L
#define MAX_RETRY_AFTER 3600 /* s */

typedef struct Transfer
{
	const SrHttpOptions *http;
	CURL *handle;
	struct curl_slist *headers;
	char *body;
	size_t length;
	size_t capacity;
	bool too_large;
	char aws_error_type[256];
	char message[CURL_ERROR_SIZE];
} Transfer;

/* Lives as long as the process, and keeps connections open between requests */
static CURLM *pool;

static void __attribute__((noreturn)) RaiseOutOfMemory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

static void
OpenPool(void)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK ||
		(pool = curl_multi_init()) == NULL)
		elog(ERROR, "could not initialize libcurl");
	curl_multi_setopt(pool, CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
}

static size_t
Receive(char *data, size_t size, size_t count, void *arg)
{
	Transfer *transfer = arg;
	size_t needed = transfer->length + count;

	if (needed > (size_t) transfer->http->max_reply_size * 1024)
	{
		transfer->too_large = true;
		return 0;
	}
	if (needed >= transfer->capacity)
	{
		size_t capacity = pg_nextpower2_size_t(needed + 1);
		char *body = realloc(transfer->body, capacity);

		if (body == NULL)
			return 0;
		transfer->body = body;
		transfer->capacity = capacity;
	}
	memcpy(transfer->body + transfer->length, data, count);
	transfer->length = needed;
	return count;
}

static size_t
ReceiveHeader(char *line, size_t size, size_t count, void *arg)
{
	Transfer *transfer = arg;
	size_t start = strlen(AWS_ERROR_HEADER);

	if (count > start && pg_strncasecmp(line, AWS_ERROR_HEADER, start) == 0)
		snprintf(transfer->aws_error_type, sizeof(transfer->aws_error_type),
				 "%.*s", (int) (count - start), line + start);
	return count;
}

static void
AddHeader(Transfer *transfer, const char *header)
{
	struct curl_slist *headers;

	/* Options are checked when set, so only a credential can have a break. */
	if (strpbrk(header, "\r\n") != NULL)
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("value for HTTP header \"%.*s\" has a line break",
					   (int) strcspn(header, ":"), header));
	headers = curl_slist_append(transfer->headers, header);
	if (headers == NULL)
		RaiseOutOfMemory();
	transfer->headers = headers;
}

static void
SetFile(CURL *handle, CURLoption option, const char *path)
{
	if (path != NULL && path[0] != '\0')
		curl_easy_setopt(handle, option, path);
}

static void
SetCredentials(CURL *handle, const SrRequest *request, const SrBaseUrl *base)
{
	const SrHttpOptions *http = request->http;
	bool own = request->user != NULL;

	curl_easy_setopt(handle, CURLOPT_USERNAME,
					 own ? request->user : base->user);
	curl_easy_setopt(handle, CURLOPT_PASSWORD,
					 own ? request->password : base->password);

	SetFile(handle, CURLOPT_CAINFO, request->ca_file);
	if (request->client_certificate && http->cert_file[0] != '\0')
	{
		const char *passphrase = SrSecretValue(&http->key_password);

		SetFile(handle, CURLOPT_SSLCERT, http->cert_file);
		SetFile(handle, CURLOPT_SSLKEY, http->key_file);
		/* Given none at all, OpenSSL would prompt on the server's terminal. */
		curl_easy_setopt(handle, CURLOPT_KEYPASSWD,
						 passphrase ? passphrase : "");
	}
}

static void
Prepare(Transfer *transfer, const SrRequest *request, const SrBaseUrl *base)
{
	CURL *handle = transfer->handle = curl_easy_init();
	ListCell *cell;

	if (handle == NULL)
		RaiseOutOfMemory();
	curl_easy_setopt(handle, CURLOPT_URL,
					 psprintf("%s%s", base->url, request->path));
	curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
	if (request->body != NULL)
		curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
	foreach(cell, request->headers)
		AddHeader(transfer, lfirst(cell));
	curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
	curl_easy_setopt(handle, CURLOPT_USERAGENT, "postgresql-schema_registry");
	/* This offers, and undoes, every compression that libcurl knows. */
	curl_easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
	SetCredentials(handle, request, base);

	curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, Receive);
	curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, ReceiveHeader);
	curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
	curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->message);
	curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long) request->http->timeout);
	if (request->link_local)
	{
		curl_easy_setopt(handle, CURLOPT_PROXY, "");
		curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS,
						 LINK_LOCAL_CONNECT_TIMEOUT);
	}
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
	/* Let a cancel abandon a DNS lookup, and see a replaced CA file at once. */
	curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(handle, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#else
	curl_easy_setopt(handle, CURLOPT_PROTOCOLS,
					 (long) (CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

static void
CheckPool(CURLMcode code)
{
	if (code != CURLM_OK)
		elog(ERROR, "libcurl failed: %s", curl_multi_strerror(code));
}

/*
 * Returns whether the transfer goes on.  libcurl may start a thread to resolve
 * a name, which inherits the mask and so never runs our signal handlers.
 */
static bool
Step(void)
{
	sigset_t saved;
	int running;
	CURLMcode code;

	sigprocmask(SIG_BLOCK, &BlockSig, &saved);
	code = curl_multi_perform(pool, &running);
	sigprocmask(SIG_SETMASK, &saved, NULL);
	CheckPool(code);
	return running > 0;
}

static CURLcode
Perform(CURL *handle)
{
	int queued;

	CheckPool(curl_multi_add_handle(pool, handle));
	while (Step())
	{
		pgstat_report_wait_start(PG_WAIT_EXTENSION);
		CheckPool(curl_multi_poll(pool, NULL, 0, POLL_INTERVAL, NULL));
		pgstat_report_wait_end();
		CHECK_FOR_INTERRUPTS();
	}
	return curl_multi_info_read(pool, &queued)->data.result;
}

/*
 * A timeout does not count as transient: a hung host would then hold the
 * query for several times as long as the setting says.
 */
static SrTransferFailure
DescribeFailure(const Transfer *transfer, CURLcode code)
{
	const SrHttpOptions *http = transfer->http;
	SrTransferFailure failure = {
		.sqlstate = ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION,
		.cause =
			pstrdup(transfer->message[0] != '\0' ? transfer->message
												 : curl_easy_strerror(code))};

	switch (code)
	{
		case CURLE_COULDNT_CONNECT:
		case CURLE_COULDNT_RESOLVE_HOST:
		case CURLE_SSL_CONNECT_ERROR:
			failure.transient = true;
			break;
		case CURLE_GOT_NOTHING:
		case CURLE_HTTP2:
		case CURLE_HTTP2_STREAM:
		case CURLE_PARTIAL_FILE:
		case CURLE_RECV_ERROR:
		case CURLE_SEND_ERROR:
			failure.sqlstate = ERRCODE_CONNECTION_FAILURE;
			failure.transient = true;
			break;
		case CURLE_OPERATION_TIMEDOUT:
			failure.sqlstate = ERRCODE_CONNECTION_FAILURE;
			failure.hint = psprintf("The limit for one request is %s.",
									SrOptionName(http, "timeout"));
			break;
		case CURLE_PEER_FAILED_VERIFICATION:
			failure.hint = psprintf(
				"The certificate must name the host, and come from an authority that the system or %s trusts.",
				SrOptionName(http, http->ca_option != NULL ? http->ca_option
														   : "ca_file"));
			break;
		default:
			break;
	}
	return failure;
}

/* An oversized page from a proxy is an outage, not a large schema. */
static SrTransferFailure
DescribeOversize(const SrHttpOptions *http, long status)
{
	return (SrTransferFailure){
		.sqlstate =
			status == 200 ? SR_ERRCODE_LIMIT : ERRCODE_PROTOCOL_VIOLATION,
		.cause =
			psprintf("the reply is larger than %d kB", http->max_reply_size),
		.hint = http->fixed_reply_size
					? NULL
					: psprintf("The limit is %s.",
							   SrOptionName(http, "max_reply_size"))};
}

static bool
Collect(const Transfer *transfer, CURLcode code, SrReply *reply,
		SrTransferFailure *failure)
{
	long status = 0;
	curl_off_t retry_after = 0;
	int mark;

	curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
	if (code != CURLE_OK)
	{
		*failure = transfer->too_large
					   ? DescribeOversize(transfer->http, status)
					   : DescribeFailure(transfer, code);
		return false;
	}

	curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &retry_after);
	reply->aws_error_type =
		SrTrim(transfer->aws_error_type, strlen(transfer->aws_error_type));
	reply->status = (int) status;
	reply->retry_after = (int) Max(0, Min(retry_after, MAX_RETRY_AFTER));
	reply->length = transfer->length;
	reply->body = transfer->body ? memcpy(palloc0(reply->length + 1),
										  transfer->body, reply->length)
								 : "";
	mark = SrByteOrderMarkLength(reply->body, reply->length);
	reply->body += mark;
	reply->length -= mark;
	reply->json = SrReplyParse(reply->body);
	return true;
}

static void
Release(Transfer *transfer)
{
	if (transfer->handle != NULL)
	{
		curl_multi_remove_handle(pool, transfer->handle);
		curl_easy_cleanup(transfer->handle);
	}
	curl_slist_free_all(transfer->headers);
	free(transfer->body);
	pfree(transfer);
}

bool
SrTransfer(const SrRequest *request, const SrBaseUrl *base, SrReply *reply,
		   SrTransferFailure *failure)
{
	Transfer *transfer = palloc0(sizeof(Transfer));
	volatile bool arrived = false;

	if (pool == NULL)
		OpenPool();
	transfer->http = request->http;
	*reply = (SrReply){.purpose = request->purpose, .url = base->url};
	PG_TRY();
	{
		CHECK_FOR_INTERRUPTS();
		Prepare(transfer, request, base);
		arrived = Collect(transfer, Perform(transfer->handle), reply, failure);
	}
	PG_FINALLY();
	{
		Release(transfer);
	}
	PG_END_TRY();
	return arrived;
}
