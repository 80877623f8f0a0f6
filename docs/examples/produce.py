"""Produce two actions with Confluent's Avro serializer, and print their verdicts.

pip install 'confluent-kafka[avro,schemaregistry]'
python produce.py ~/.sluice/client.json
"""

import json
import sys
import uuid
from pathlib import Path

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

config = json.loads(Path(sys.argv[1]).read_text())
kafka = {"bootstrap.servers": ",".join(config["kafka"]["brokers"])}
if config["kafka"]["mechanism"]:
    kafka |= {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": config["kafka"]["mechanism"],
        "sasl.username": config["kafka"]["username"],
        "sasl.password": config["kafka"]["password"],
    }
tenant = config["tenant"]
actions, results = f"sluice.in.{tenant}.actions", f"sluice.out.{tenant}"
registry = SchemaRegistryClient({"url": config["schemaRegistry"]})

serialize = AvroSerializer(registry, registry.get_latest_version(f"{actions}-value").schema)
producer = Producer(kafka)
waiting = {str(uuid.uuid4()): command for command in ["git status", "rm -rf /"]}
for event_id, command in waiting.items():
    action = {"event_id": event_id, "agent": "python", "session": "s1", "command": command}
    context = SerializationContext(actions, MessageField.VALUE)
    producer.produce(actions, key="python", value=serialize(action, context))
if producer.flush(30) > 0:
    sys.exit("the actions were not delivered")

deserialize = AvroDeserializer(registry)
consumer = Consumer({**kafka, "group.id": f"{tenant}.example", "auto.offset.reset": "earliest"})
consumer.subscribe([results])
while waiting:
    message = consumer.poll(60)
    if message is None or message.error():
        sys.exit("no verdict, which means no")
    result = deserialize(message.value(), SerializationContext(results, MessageField.VALUE))
    # A result comes at least once, and the topic also has the results of other producers.
    if isinstance(result, dict) and result["event_id"] in waiting:
        verdict = result["decision"]["verdict"] if result["decision"] else "rejected"
        print(verdict, waiting.pop(result["event_id"]))
consumer.close()
