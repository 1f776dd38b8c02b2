/*
 * offsets.c
 *		A pipeline's place in each partition of its topic.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/catalog.h"
#include "pipeline/source/offsets.h"
#include "pipeline/state.h"

/* Kafka's own limit is far lower; this only guards against a damaged row. */
#define MAX_PARTITIONS 1000000

enum
{
	PLACE_PIPELINE,
	PLACE_PARTITION,
	PLACE_TOPIC,
	PLACE_NEXT,
	PLACE_READ_FROM,
	PLACE_NEWEST_TIME,
	PLACE_LAST_OFFSET,
	PLACE_LAST_CHECKSUM,
	PLACE_ADVANCED_AT,
	PLACE_TOPIC_ID,
	PLACE_COLUMNS
};

static const SrStateColumn place_columns[PLACE_COLUMNS + 1] = {
	[PLACE_PIPELINE] = {"pipeline", INT4OID, SR_STATE_KEY},
	[PLACE_PARTITION] = {"kafka_partition", INT4OID, SR_STATE_KEY},
	[PLACE_TOPIC] = {"topic", TEXTOID},
	[PLACE_NEXT] = {"next_offset", INT8OID},
	[PLACE_READ_FROM] = {"read_from", INT8OID},
	[PLACE_NEWEST_TIME] = {"newest_time", INT8OID},
	[PLACE_LAST_OFFSET] = {"last_offset", INT8OID},
	[PLACE_LAST_CHECKSUM] = {"last_checksum", INT8OID},
	[PLACE_ADVANCED_AT] = {"advanced_at", TIMESTAMPTZOID},
	[PLACE_TOPIC_ID] = {"topic_id", TEXTOID},
};

SrPlace *
SrPlacesRead(int32 pipeline, int *count)
{
	SrStateTable *table = SrStateOpen(SrExtensionTable(SR_OFFSET_TABLE),
									  place_columns, AccessShareLock);
	SrStateScan scan = SrStateBeginScan(table, pipeline, 0, NULL);
	SrPlace *places = NULL;

	*count = 0;
	while (SrStateNext(&scan, BackwardScanDirection))
	{
		const Datum *values = scan.row.values;
		int32 partition = DatumGetInt32(values[PLACE_PARTITION]);

		if (partition < 0 || partition >= MAX_PARTITIONS)
			elog(ERROR, "pipeline has an offset for partition %d", partition);
		if (places == NULL)
		{
			*count = partition + 1;
			places = palloc0(*count * sizeof(SrPlace));
		}
		places[partition] =
			(SrPlace){TextDatumGetCString(values[PLACE_TOPIC]),
					  DatumGetInt64(values[PLACE_NEXT]),
					  DatumGetInt64(values[PLACE_READ_FROM]),
					  DatumGetInt64(values[PLACE_NEWEST_TIME]),
					  DatumGetInt64(values[PLACE_LAST_OFFSET]),
					  (uint32) DatumGetInt64(values[PLACE_LAST_CHECKSUM]),
					  DatumGetTimestampTz(values[PLACE_ADVANCED_AT])};
		namestrcpy(&places[partition].topic_id,
				   TextDatumGetCString(values[PLACE_TOPIC_ID]));
	}
	SrStateEndScan(&scan);
	SrStateClose(table);
	return places;
}

#define INSERT_PLACE \
	"INSERT INTO @extschema@.sr_pipeline_offset (pipeline, kafka_partition," \
	" topic, next_offset, read_from, newest_time, last_offset, last_checksum," \
	" topic_id, advanced_at) " \
	"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, clock_timestamp()) " \
	"ON CONFLICT (pipeline, kafka_partition) "

static void
Store(const char *sql, int32 pipeline, int32 partition, const SrPlace *place)
{
	SrCatalogRunOften(sql,
					  SR_ARGS(SrIntArg(pipeline), SrIntArg(partition),
							  SrTextArg(place->topic), SrBigintArg(place->next),
							  SrBigintArg(place->read_from),
							  SrBigintArg(place->newest_time),
							  SrBigintArg(place->last_offset),
							  SrBigintArg(place->last_checksum),
							  SrTextArg(NameStr(place->topic_id))),
					  SR_SQL_WRITE);
}

void
SrPlaceWrite(int32 pipeline, int32 partition, const SrPlace *place)
{
	Store(INSERT_PLACE
		  "DO UPDATE SET topic = $3, next_offset = $4, read_from = $5,"
		  " newest_time = $6, last_offset = $7, last_checksum = $8,"
		  " topic_id = $9, advanced_at = clock_timestamp()",
		  pipeline, partition, place);
}

void
SrPlaceAdd(int32 pipeline, int32 partition, const char *topic)
{
	SrPlace place = SrNewPlace(topic, 0);

	Store(INSERT_PLACE "DO NOTHING", pipeline, partition, &place);
}

void
SrPlacesDelete(int32 pipeline, int32 first)
{
	SrCatalogWrite("DELETE FROM @extschema@.sr_pipeline_offset "
				   "WHERE pipeline = $1 AND kafka_partition >= $2",
				   SR_ARGS(SrIntArg(pipeline), SrIntArg(first)));
}

bool
SrPlaceTryLock(int32 pipeline, int32 partition)
{
	SrRows locked = SrCatalogRunOften(
		"SELECT FROM @extschema@.sr_pipeline_offset "
		"WHERE pipeline = $1 AND kafka_partition = $2 FOR UPDATE SKIP LOCKED",
		SR_ARGS(SrIntArg(pipeline), SrIntArg(partition)), SR_SQL_WRITE);

	return locked.count > 0;
}
