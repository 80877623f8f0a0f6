import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.apache.kafka.streams.state.KeyValueStore;

/** Turns an Action, keyed by its agent, into a Result. It reuses all that it can. */
final class Gate extends ContextualFixedKeyProcessor<Bytes, byte[], byte[]> {
  static final String STORE = "windows";

  private static final int HEADER_BYTES = 5;
  private static final long WINDOW_MILLIS = 60_000;
  // An agent that passes either in one window gets a review.
  private static final int MOST_COMMANDS = 1000;
  private static final int MOST_DENIALS = 3;

  private final Denylist denylist = new Denylist();
  private final DatumReader<GenericRecord> reader;
  private final DatumWriter<GenericRecord> writer;
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final byte[] header;
  private final GenericRecord result;
  private final GenericRecord decision;
  private final GenericRecord objection;
  private final Object allow;
  private final Object review;
  private final Object block;
  private GenericRecord action;
  private BinaryDecoder decoder;
  private BinaryEncoder encoder;
  private KeyValueStore<Bytes, byte[]> windows;

  Gate(Schema actions, Schema results, int resultsId) throws IOException {
    reader = new GenericData().getFastReaderBuilder().createDatumReader(actions);
    writer = new GenericDatumWriter<>(results);
    header = ByteBuffer.allocate(HEADER_BYTES).put((byte) 0).putInt(resultsId).array();
    Schema decisions = results.getField("decision").schema().getTypes().get(1);
    result = withDefaults(results);
    decision = withDefaults(decisions);
    objection = withDefaults(decisions.getField("objections").schema().getElementType());
    result.put("stream", "actions");
    result.put("decision", decision);
    Schema verdicts = decisions.getField("verdict").schema();
    allow = new GenericData.EnumSymbol(verdicts, "allow");
    review = new GenericData.EnumSymbol(verdicts, "review");
    block = new GenericData.EnumSymbol(verdicts, "block");
  }

  private static GenericRecord withDefaults(Schema schema) {
    GenericRecord record = new GenericData.Record(schema);
    for (Schema.Field field : schema.getFields()) {
      if (field.hasDefaultValue()) {
        record.put(field.pos(), GenericData.get().getDefaultValue(field));
      }
    }
    return record;
  }

  @Override
  public void init(FixedKeyProcessorContext<Bytes, byte[]> context) {
    super.init(context);
    windows = context.getStateStore(STORE);
  }

  @Override
  public void process(FixedKeyRecord<Bytes, byte[]> record) {
    try {
      byte[] value = record.value();
      decoder =
          DecoderFactory.get()
              .binaryDecoder(value, HEADER_BYTES, value.length - HEADER_BYTES, decoder);
      action = reader.read(action, decoder);
      Denylist.Hit hit = denylist.find(action.get("command").toString());
      boolean suspect = count(record.key(), record.timestamp(), hit != null);
      if (hit != null) {
        object(block, 1, hit.rule(), hit.matched());
      } else if (suspect) {
        object(review, 3, "window", "");
      } else {
        decision.put("verdict", allow);
        decision.put("objections", List.of());
      }
      result.put("allowed", hit == null && !suspect);
      context().forward(record.withValue(encodeResult()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Adds a command to its agent's window, and tells whether that is now over a limit. */
  private boolean count(Bytes agent, long time, boolean denied) {
    long window = time / WINDOW_MILLIS;
    int commands = 1;
    int denials = denied ? 1 : 0;
    byte[] stored = windows.get(agent);
    if (stored != null) {
      ByteBuffer before = ByteBuffer.wrap(stored);
      if (before.getLong() == window) {
        commands += before.getInt();
        denials += before.getInt();
      }
    }
    windows.put(
        agent, ByteBuffer.allocate(16).putLong(window).putInt(commands).putInt(denials).array());
    return commands > MOST_COMMANDS || denials > MOST_DENIALS;
  }

  private void object(Object verdict, int gate, String rule, String matched) {
    objection.put("gate", gate);
    objection.put("rule", rule);
    objection.put("verdict", verdict);
    objection.put("matched", matched);
    decision.put("verdict", verdict);
    decision.put("objections", List.of(objection));
  }

  private byte[] encodeResult() throws IOException {
    RecordMetadata source = context().recordMetadata().orElseThrow();
    result.put("partition", source.partition());
    result.put("offset", source.offset());
    result.put("event_id", action.get("event_id"));
    result.put("agent", action.get("agent"));
    result.put("session", action.get("session"));
    decision.put("audit_id", source.partition() + "-" + source.offset());
    out.reset();
    out.write(header);
    encoder = EncoderFactory.get().binaryEncoder(out, encoder);
    writer.write(result, encoder);
    encoder.flush();
    return out.toByteArray();
  }
}
