import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Properties;
import org.apache.avro.Schema;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/** The Kafka Streams application that Sluice is measured beside. */
final class Peer {
  private Peer() {}

  /**
   * Takes the two topics, the schemas of Action and Result, and Result's id. The settings are
   * Java's system properties. It runs until its standard input closes.
   */
  public static void main(String[] args) throws IOException {
    Schema actions = new Schema.Parser().parse(args[2]);
    Schema results = new Schema.Parser().parse(args[3]);
    int resultsId = Integer.parseInt(args[4]);
    StreamsBuilder builder = new StreamsBuilder();
    builder.addStateStore(
        Stores.keyValueStoreBuilder(
                Stores.inMemoryKeyValueStore(Gate.STORE), Serdes.Bytes(), Serdes.ByteArray())
            .withCachingEnabled());
    builder.stream(args[0], Consumed.with(Serdes.Bytes(), Serdes.ByteArray()))
        .processValues(
            () -> {
              try {
                return new Gate(actions, results, resultsId);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            },
            Gate.STORE)
        .to(args[1], Produced.with(Serdes.Bytes(), Serdes.ByteArray()));

    Properties settings = new Properties();
    settings.putAll(System.getProperties());
    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      System.in.readAllBytes();
    }
  }
}
