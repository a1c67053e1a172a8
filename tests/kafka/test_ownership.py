"""A consumer group, and a namespace, each belong to one service."""

import signal

GOOD = {"item": "A", "rating": 5}


def test_a_second_service_is_refused_and_the_first_misses_nothing(make_service):
    first = make_service().send(GOOD).start()
    group = first.settings.group_id
    same_group = make_service(kafka={"group_id": group, "ratings_topic": first.settings.kafka.ratings_topic})
    assert f"The consumer group {group} belongs to another service" in same_group.refusal(2)
    same_namespace = make_service(namespace=first.settings.namespace, kafka={"group_id": f"{group}-2"})
    assert f"belongs to a service that reads {first.settings.kafka.ratings_topic}" in same_namespace.refusal(2)
    for partition in range(4):
        first.send(GOOD, partition=partition)
    assert (first.settle().counts(), same_group.counts()) == ({"A": [0, 0, 0, 0, 5]}, {})

    first.stop()
    assert f"belongs to the namespace {first.settings.namespace}" in same_group.refusal(2)
    assert first.pundit("export", "backup").returncode == 0
    assert same_group.pundit("import", "backup").returncode == 0
    assert same_group.send(GOOD).start().counts() == {"A": [0, 0, 0, 0, 6]}


def test_a_namespace_of_the_first_release_knows_its_topic_by_its_offsets_and_may_gain_a_commands_topic(make_service):
    service = make_service().send(GOOD).start()
    service.stop()
    keys = service.reader.keys
    with service.reader.redis() as client:
        client.delete(keys.ratings_topic, keys.bookmarks, keys.caught_up, keys.expiring)
    assert "belongs to a service that reads" in make_service(namespace=service.settings.namespace).refusal(2)
    service.configure(kafka={"commands_topic": f"{service.settings.namespace}-commands"})
    assert service.pundit("hide", "B").returncode == 0
    assert (service.send(GOOD).start().counts(), service.reader.hidden()) == ({"A": [0, 0, 0, 0, 2]}, {"B"})


def test_a_mistyped_topic_can_be_mended_while_nothing_is_stored(make_service):
    mistyped = make_service().start()
    mistyped.stop()
    mended = make_service(namespace=mistyped.settings.namespace, kafka={"group_id": f"{mistyped.settings.group_id}-2"})
    assert mended.send(GOOD).start().counts() == {"A": [0, 0, 0, 0, 1]}


def test_the_same_names_in_another_redis_are_refused_but_a_colleague_just_after_a_wipe_is_not(make_service, own_redis):
    first = make_service().send(GOOD).start()
    names = {"namespace": first.settings.namespace, "kafka": {"ratings_topic": first.settings.kafka.ratings_topic}}
    assert "uses another Redis" in make_service(**names, redis={"url": own_redis.url}).refusal(2)
    first.launch()
    first.wipe().wait_until(lambda: [w.problem for w in first.reader.status().workers if w.partitions] == [None, None])
    assert first.send(GOOD, partition=1).settle().counts() == {"A": [0, 0, 0, 0, 2]}


def test_a_second_service_that_got_in_during_a_pause_leaves_when_the_first_is_back(make_service):
    first = make_service().send(GOOD).start()
    second = make_service(kafka={"ratings_topic": first.settings.kafka.ratings_topic}).start()
    second.stop()
    first.workers[0].process.send_signal(signal.SIGSTOP)
    second.configure(kafka={"group_id": first.settings.group_id}).send(GOOD).start()
    first.workers[0].process.send_signal(signal.SIGCONT)
    assert second.workers[1].process.wait(60) == 2
    assert "belongs to another service" in second.workers[1].log.read_text()
    assert first.settle().counts() == {"A": [0, 0, 0, 0, 2]}
