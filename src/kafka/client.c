/*
 * client.c
 *		A connection to a Kafka cluster: its login, its requests and its errors.
 *
 * No callback of librdkafka's calls PostgreSQL.  It queues its errors and its
 * requests for a token as events, which the backend serves while it waits.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "kafka/client.h"
#include "kafka/library.h"
#include "kafka/properties.h"
#include "kafka/token.h"

#define FIRST_PATIENCE 300 /* ms */
#define RETRY_PAUSE 50	   /* ms */

char *
SrKafkaValidText(const char *text)
{
	const char *end = text + strlen(text);
	StringInfoData valid;

	if (pg_verify_mbstr(PG_UTF8, text, (int) (end - text), true))
		return pstrdup(text);

	initStringInfo(&valid);
	for (;;)
	{
		int length = pg_encoding_verifymbstr(PG_UTF8, text, (int) (end - text));

		appendBinaryStringInfo(&valid, text, length);
		if (text + length == end)
			return valid.data;
		appendStringInfoString(&valid, "\xEF\xBF\xBD");
		text += length + 1;
	}
}

bool
SrKafkaErrorIsTransient(rd_kafka_resp_err_t error)
{
	switch (error)
	{
		case RD_KAFKA_RESP_ERR__TRANSPORT:
		case RD_KAFKA_RESP_ERR__RESOLVE:
		case RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN:
		case RD_KAFKA_RESP_ERR__TIMED_OUT:
		case RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE:
		case RD_KAFKA_RESP_ERR__WAIT_CACHE:
		case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
		case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
		case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
		case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
		case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
		case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
		case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
		case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
		case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
		case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
			return true;
		default:
#if RD_KAFKA_VERSION >= 0x020a0000
			/*
			 * These releases drop a first connection once they know the
			 * brokers.
			 */
			return error == RD_KAFKA_RESP_ERR__DESTROY_BROKER;
#else
			return false;
#endif
	}
}

/*
 * Before 2.6.1, librdkafka repeats a part of SCRAM's nonce in its last message.
 */
static const char *
LoginHint(const SrKafkaOptions *options)
{
	if (rd_kafka_version() < 0x02060100 &&
		(options->sasl_mechanism == SR_KAFKA_SCRAM_SHA_256 ||
		 options->sasl_mechanism == SR_KAFKA_SCRAM_SHA_512))
		return psprintf(
			"Check the user mapping.  SCRAM with Kafka 4.0 or later also needs librdkafka 2.6.1 or later, and this server has %s.",
			rd_kafka_version_str());
	return "Check the user mapping, and the server's sasl_mechanism.";
}

void
SrKafkaClientRaise(const SrKafkaClient *client, rd_kafka_resp_err_t error,
				   const char *text)
{
	const SrKafkaOptions *options = client->options;
	const char *server = options->server_name;

	/* A timeout is better explained by what went wrong with the connection. */
	if (SrKafkaErrorIsTransient(error) &&
		client->failure != RD_KAFKA_RESP_ERR_NO_ERROR)
	{
		error = client->failure;
		text = client->failure_text;
	}
	text = SrKafkaValidText(text != NULL ? text : rd_kafka_err2str(error));

	switch (error)
	{
		case RD_KAFKA_RESP_ERR__AUTHENTICATION:
			ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
					errmsg("could not log in to Kafka server \"%s\"", server),
					errdetail_internal("%s", text),
					errhint("%s", LoginHint(options)));
			break;
		case RD_KAFKA_RESP_ERR__SSL:
			ereport(
				ERROR,
				errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
				errmsg("could not make a TLS connection to Kafka server \"%s\"",
					   server),
				errdetail_internal("%s", text),
				errhint(
					"A broker's certificate must name its host, and come from an authority that the system or the option ca_file trusts.  If it asks for yours, give cert_file in the user mapping."));
			break;
		case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
		case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
		case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("topic \"%s\" does not exist on Kafka server \"%s\"",
						   options->topic, server));
			break;
		case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
			ereport(
				ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("Kafka server \"%s\" denies access to topic \"%s\"",
					   server, options->topic),
				errhint(
					"The login needs Kafka's permission to read the topic."));
			break;
		default:
			break;
	}
	if (SrKafkaErrorIsTransient(error))
		ereport(
			ERROR,
			errcode(client->answered
						? ERRCODE_CONNECTION_FAILURE
						: ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("Kafka server \"%s\" gave no answer within %d ms", server,
				   options->timeout),
			errdetail_internal("%s", text),
			errhint(
				"Check the options brokers and security_protocol, and that the addresses which the brokers advertise can be reached from here."));
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("could not read from Kafka server \"%s\"", server),
			errdetail_internal("%s", text));
}

static void
SetToken(SrKafkaClient *client)
{
	const SrKafkaOptions *options = client->options;
	SrToken token = SrKafkaToken(options);
	List *extensions = options->oauth_extensions
						   ? SrKafkaParseExtensions(options->oauth_extensions)
						   : NIL;
	const char **words = palloc(list_length(extensions) * sizeof(char *));
	char problem[512];
	ListCell *cell;

	foreach(cell, extensions)
		words[foreach_current_index(cell)] = lfirst(cell);
	if (rd_kafka_oauthbearer_set_token(
			client->handle->kafka, token.value, token.expires_at * 1000,
			"schema_registry", words, list_length(extensions), problem,
			sizeof(problem)) != RD_KAFKA_RESP_ERR_NO_ERROR)
		SrKafkaClientRaise(client, RD_KAFKA_RESP_ERR__AUTHENTICATION, problem);
}

/*
 * librdkafka connects again after any failure.  That is no use if the first
 * login or certificate was refused; later, a broker that restarts looks alike.
 */
static void
NoteFailure(SrKafkaClient *client, rd_kafka_resp_err_t error, const char *text)
{
	if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION)
		SrKafkaTokenForget(client->options);
	if (error == RD_KAFKA_RESP_ERR__FATAL ||
		(!client->answered && (error == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
							   error == RD_KAFKA_RESP_ERR__SSL)))
		SrKafkaClientRaise(client, error, text);

	/* This one follows the failure that has the cause. */
	if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
	{
		client->failure = error;
		strlcpy(client->failure_text, text, sizeof(client->failure_text));
	}
}

void
SrKafkaClientServe(SrKafkaClient *client)
{
	rd_kafka_event_t *event;

	CHECK_FOR_INTERRUPTS();
	while ((event = rd_kafka_queue_poll(client->handle->events, 0)) != NULL)
	{
		rd_kafka_event_type_t type = rd_kafka_event_type(event);
		rd_kafka_resp_err_t error = rd_kafka_event_error(event);
		char text[sizeof(client->failure_text)];

		/* The event must be gone before an error is raised. */
		strlcpy(text, rd_kafka_event_error_string(event), sizeof(text));
		rd_kafka_event_destroy(event);

		if (type == RD_KAFKA_EVENT_OAUTHBEARER_TOKEN_REFRESH)
			SetToken(client);
		else if (type == RD_KAFKA_EVENT_ERROR)
			NoteFailure(client, error, text);
	}
}

/*
 * A call that is under way delays the clean-up after a cancel.  So each try is
 * short, until one times out on a connection that works: the broker is slow.
 */
void
SrKafkaClientRequest(SrKafkaClient *client, SrKafkaCall call)
{
	int left = client->options->timeout;
	TimestampTz deadline =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), left);
	bool was_spoiled = client->is_spoiled;

	client->is_spoiled = true;
	for (;;)
	{
		rd_kafka_resp_err_t error;

		SrKafkaCallBegin(client->handle, call, Min(client->patience, left));
		while (!SrKafkaCallWait(client->handle, SR_KAFKA_POLL_INTERVAL, &error))
			SrKafkaClientServe(client);
		SrKafkaClientServe(client);
		if (error == RD_KAFKA_RESP_ERR_NO_ERROR)
			break;

		if (!SrKafkaErrorIsTransient(error))
			SrKafkaClientRaise(client, error, NULL);
		if (error != RD_KAFKA_RESP_ERR__TIMED_OUT)
			SrMainLibrary()->pause(RETRY_PAUSE);
		else if (!client->answered ||
				 client->failure == RD_KAFKA_RESP_ERR_NO_ERROR)
			client->patience =
				Min(client->patience * 4, client->options->timeout);

		left = (int) TimestampDifferenceMilliseconds(GetCurrentTimestamp(),
													 deadline);
		if (left == 0)
			SrKafkaClientRaise(client, error, NULL);
	}
	client->is_spoiled = was_spoiled;
	client->answered = true;
	client->failure = RD_KAFKA_RESP_ERR_NO_ERROR;
}

SrKafkaClient *
SrKafkaClientOpen(const SrKafkaOptions *options, int fetch_bytes)
{
	SrKafkaClient *client = palloc0(sizeof(SrKafkaClient));
	const char *password =
		SrKafkaSecret(options->password, options->password_file);
	SrKafkaHandle *handle = SrKafkaHandleCreate();

	client->options = options;
	client->handle = handle;
	client->password = password != NULL ? password : "";
	client->patience = FIRST_PATIENCE;

	handle->kafka = SrKafkaStartClient(options, password, fetch_bytes);
	handle->events = rd_kafka_queue_get_main(handle->kafka);

	/* The request for the first token is waiting already. */
	SrKafkaClientServe(client);
	return client;
}

void
SrKafkaClientClose(SrKafkaClient *client)
{
	SrKafkaHandleClose(client->handle);
	pfree(client);
}

static rd_kafka_resp_err_t
CallForTopics(SrKafkaHandle *handle, int timeout)
{
	return rd_kafka_metadata(handle->kafka, true, NULL, &handle->metadata,
							 timeout);
}

List *
SrKafkaTopics(const SrKafkaOptions *options)
{
	SrKafkaClient *client =
		SrKafkaClientOpen(options, SR_KAFKA_MAX_FETCH_BYTES);
	const rd_kafka_metadata_t *metadata;
	List *topics = NIL;

	SrKafkaClientRequest(client, CallForTopics);
	metadata = client->handle->metadata;
	for (int i = 0; i < metadata->topic_cnt; i++)
		topics = lappend(topics, SrKafkaValidText(metadata->topics[i].topic));
	SrKafkaClientClose(client);
	return topics;
}
