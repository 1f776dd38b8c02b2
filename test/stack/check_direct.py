"""Pipelines that read a real broker themselves."""

import os
import random
import signal
import time
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic  # type: ignore[attr-defined]

from stack.debezium import confluent_avro, running_debezium
from support.cluster import running_cluster
from support.landing import avro_writer, record
from support.mock_kafka import needs_kafka, produce
from support.pipelines import counts, ids, run
from support.sql import fails, one, rows
from support.topics import create_pipeline, create_server, peak_megabytes, use_topic
from support.waiting import wait_until
from support.workers import WORKERS, connected, reconnected, start, wait_for_rows, wait_for_state

pytestmark = needs_kafka
ORDERS = "SELECT * FROM orders ORDER BY id"
SEED = int(os.environ.get("SEED", "13"))


class Topic:
    """It has two partitions, and the foreign table `t` reads it."""

    def __init__(self, db, address):
        self.name, self.address = db.info.dbname, address
        self.admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
        self.write = avro_writer(db, record(id="int"))
        self.create()
        create_server(db, address)
        use_topic(db, self.name)
        db.execute("CREATE TABLE target (id int)")

    def create(self, settings=None):
        self.admin.create_topics([NewTopic(self.name, 2, 1, config=settings or {})])[
            self.name
        ].result()

    def send(self, numbers, **more):
        produce(self.address, self.name, ({"value": self.write(id=n)} | more for n in numbers))

    def begin(self, numbers):
        """A producer whose open transaction has these in partition 0."""
        producer = Producer({"bootstrap.servers": self.address, "transactional.id": self.name})
        producer.init_transactions(60)
        producer.begin_transaction()
        for number in numbers:
            producer.produce(self.name, self.write(id=number), partition=0)
        producer.flush(60)
        return producer

    def delete_before(self, offset):
        (deleted,) = self.admin.delete_records([TopicPartition(self.name, 0, offset)]).values()
        deleted.result()

    def make_again(self, settings=None):
        self.admin.delete_topics([self.name])[self.name].result()
        self.create(settings)


@pytest.fixture
def topic(stack, db):
    return Topic(db, stack.broker.address)


def test_an_open_transaction_holds_up_only_its_partition(db, topic):
    create_pipeline(db)
    start(db)
    topic.begin([1, 2]).abort_transaction(60)
    producer = topic.begin([3])
    topic.send([4], partition=1)
    wait_for_rows(db, 1)
    assert ids(db) == [4]
    producer.commit_transaction(60)
    wait_for_rows(db, 2)
    wait_until(db, "SELECT pending = 0 FROM sr_pipelines")
    assert ids(db) == [3, 4]


def test_a_new_partition_and_a_consumer_group(db, topic):
    db.execute(f"ALTER FOREIGN TABLE t OPTIONS (consumer_group '{topic.name}')")
    create_pipeline(db, backfill="none")
    start(db)
    topic.send([1])
    wait_for_rows(db, 1)
    topic.admin.create_partitions([NewPartitions(topic.name, 3)])[topic.name].result()
    topic.send([2, 3], partition=2)
    wait_for_rows(db, 3)
    run(db)
    asked = [ConsumerGroupTopicPartitions(topic.name)]
    group = topic.admin.list_consumer_group_offsets(asked)[topic.name].result()
    assert {p.partition: p.offset for p in group.topic_partitions} == {0: 1, 1: 0, 2: 2}


def test_a_topic_made_again_under_a_worker(db, topic):
    create_pipeline(db)
    start(db)
    topic.send(range(3))
    wait_for_rows(db, 3)
    topic.make_again()
    topic.send(range(10, 20))
    wait_until(db, "SELECT last_sqlstate = '55000' FROM sr_pipelines")
    assert ids(db) == [0, 1, 2]
    db.execute("SELECT sr_seek('p', 'earliest')")
    wait_for_rows(db, 13)
    wait_for_state(db, "running")
    assert ids(db) == [0, 1, 2, *range(10, 20)]


def test_a_marker_in_place_of_the_last_message_hides_no_new_topic(db, topic):
    create_pipeline(db)
    topic.send(range(2))
    run(db)
    topic.make_again()
    topic.begin([10]).commit_transaction(60)
    topic.send([11, 12])
    with fails("55000", "made again"):
        run(db)


def test_aborted_messages_before_the_start_hide_no_new_topic(db, topic):
    topic.send([0])
    topic.begin(range(100)).abort_transaction(60)
    wait_until(db, "SELECT count(*) = 1 FROM t")
    create_pipeline(db, backfill="none")
    run(db)
    topic.make_again()
    topic.send(range(200))
    with fails("55000", "offset 0 of partition 0 is not the one"):
        run(db)


@pytest.mark.parametrize("in_worker", [False, True])
def test_the_id_tells_a_new_topic_that_has_no_message_to_compare(db, topic, in_worker):
    create_pipeline(db)
    topic.send(range(3))
    run(db)
    if one(db, "SELECT max(topic_id) FROM sr_pipeline_offset") == "":
        pytest.skip("needs librdkafka 2.3")
    topic.make_again()
    topic.send(range(10, 15))
    topic.delete_before(3)
    if in_worker:
        start(db)
        wait_until(db, "SELECT last_error LIKE %s FROM sr_pipelines", "%another id")
    else:
        with fails("55000", "another id"):
            run(db)
    db.execute("SELECT sr_seek('p', 'earliest')")
    run(db)
    wait_for_rows(db, 5)
    assert ids(db) == [0, 1, 2, 13, 14]


def test_deleted_records_matter_only_if_unread(db, topic):
    create_pipeline(db)
    topic.send(range(3))
    run(db)
    topic.delete_before(3)
    topic.send([3])
    run(db)
    topic.send([4, 5])
    topic.delete_before(5)
    with fails("55000", "offsets 4 to 4"):
        run(db)
    assert ids(db) == [0, 1, 2, 3]


def test_compaction_may_remove_the_last_message_read(db, topic):
    eager = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    topic.make_again({"cleanup.policy": "compact"} | eager)
    old = int(time.time() * 1000) - 60_000
    create_pipeline(db)
    for number, key in enumerate([b"a", b"b", b"b", b"b"]):
        topic.send([number], key=key, timestamp=old)
        if number == 1:
            run(db)
    topic.send([4], key=b"c")
    wait_until(db, "SELECT count(*) = 3 FROM t")
    run(db)
    assert (ids(db), counts(db)[0]) == ([0, 1, 3, 4], 0)


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_memory_does_not_grow_with_the_backlog(db, topic, mode):
    write = avro_writer(db, record(id="int", filler="bytes"))
    messages = (
        {"partition": n % 2, "key": b"%d" % n, "value": write(id=n, filler=bytes(900_000))}
        for n in range(450)
    )
    produce(topic.address, topic.name, messages)
    create_pipeline(db, mode=mode, fields=["id"])
    run(db)
    assert ids(db) == list(range(450))
    assert peak_megabytes(db) < 120


def test_seeking_to_a_time(db, topic):
    began = datetime.now(UTC).replace(microsecond=0)
    for number in range(4):
        topic.send([number], partition=number % 2, timestamp=int(began.timestamp() + number) * 1000)
    create_pipeline(db)
    db.execute("SELECT sr_seek('p', %s)", [began + timedelta(seconds=1, microseconds=1)])
    assert counts(db)[0] == 2
    db.execute("SELECT sr_seek('p', %s::text)", [(began + timedelta(seconds=1)).isoformat()])
    run(db)
    assert ids(db) == [1, 2, 3]


def change_at_random(source, chance):
    for _ in range(40):
        low, amount = chance.randrange(2000), chance.randrange(10_000)
        some = f"id BETWEEN {low} AND {low + chance.randrange(60)}"
        source.execute(
            chance.choice(
                [
                    f"""INSERT INTO orders SELECT i, 'item ' || i, {amount}
                        FROM generate_series({low}, {low + 40}) i ON CONFLICT DO NOTHING""",
                    f"UPDATE orders SET amount = amount + {amount} WHERE {some}",
                    f"UPDATE orders SET id = nextval('moved') WHERE {some}",
                    f"DELETE FROM orders WHERE {some}",
                ]
            )
        )


def kill_database(cluster, chance):
    """One process, after which the server starts all anew; or the whole server."""
    with reconnected(cluster) as db:
        wait_until(db, f"SELECT count(*) > 0 {WORKERS}")
        pid = one(db, f"SELECT min(pid) {WORKERS}")
        if chance.random() < 0.5:
            cluster.stop("immediate")
            cluster.start()
            return
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(psycopg.OperationalError):
            db.execute("SELECT pg_sleep(60)")


def test_debezium_while_the_database_and_the_broker_are_killed(stack, source, bindir):
    chance = random.Random(SEED)
    source.execute(
        """CREATE TABLE orders (id bigint PRIMARY KEY, item text, amount integer);
           CREATE SEQUENCE moved START 10000;
           INSERT INTO orders SELECT i, 'first', 0 FROM generate_series(0, 1999) i"""
    )
    settings = {
        "shared_preload_libraries": "schema_registry",
        "schema_registry.url": stack.apicurio.confluent_url,
    }
    with (
        running_cluster(bindir, settings) as cluster,
        running_debezium(stack, source, confluent_avro(stack.apicurio), partitions=3) as debezium,
    ):
        with connected(cluster) as db:
            db.execute("CREATE EXTENSION schema_registry")
            create_server(db, stack.broker.address)
            use_topic(db, debezium.topic("orders"))
            create_pipeline(db, target="orders", mode="debezium", batch_size=200)
            start(db)

        for victim in chance.sample(["database"] * 6 + ["broker"] * 2, 8):
            change_at_random(source, chance)
            time.sleep(chance.random() / 2)
            if victim == "database":
                kill_database(cluster, chance)
            else:
                stack.broker.stop()
                change_at_random(source, chance)
                stack.broker.start()
                stack.broker.wait_until_ready()

        debezium.catch_up()
        with reconnected(cluster) as db:
            wait_until(db, "SELECT pending = 0 AND state = 'running' FROM sr_pipelines")
            assert rows(db, ORDERS) == rows(source, ORDERS)
            _, loaded, skipped, dead_letters = counts(db)
            assert (loaded + skipped, dead_letters) == (len(debezium.messages("orders")), 0)
