"""Produce with a schema of the producer's own: framed, and then named in a header."""

import json
import sys
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

config = json.loads(Path(sys.argv[1]).read_text())
kafka = {"bootstrap.servers": ",".join(config["kafka"]["brokers"]), "compression.type": "zstd"}
if config["kafka"]["mechanism"]:
    kafka |= {"security.protocol": "SASL_PLAINTEXT"}
    kafka |= {f"sasl.{name}": config["kafka"][name] for name in ["mechanism", "username", "password"]}
registry = SchemaRegistryClient({"url": config["schemaRegistry"], "basic.auth.user.info": "key:" + config["apiKey"]})
fields = [
    {"name": "agent", "type": "string"},
    {"name": "labels", "type": {"type": "map", "values": "string"}},
    {"name": "command", "type": "string"},
]
schema = json.dumps({"type": "record", "name": "ToolCall", "namespace": "acme", "fields": fields})
topic = "sluice.in.default.actions"
producer = Producer(kafka)
for command, conf in [("echo framed", {}), ("echo header", {"schema.id.serializer": header_schema_id_serializer})]:
    headers = []
    action = {"agent": "own-schema", "labels": {"team": "a"}, "command": command}
    value = AvroSerializer(registry, schema, conf=conf)(action, SerializationContext(topic, MessageField.VALUE, headers))
    producer.produce(topic, value=value, headers=headers)
sys.exit(producer.flush(60))
