import module java.base;

import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends a broker records in every compression, and reads them all back in order. */
public final class RoundTrip {
    private static final List<String> COMPRESSIONS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final int RECORDS = 10_000;

    public static void main(String[] arguments) throws Exception {
        for (String compression : COMPRESSIONS) produce(arguments[0], compression);
        consume(arguments[0]);
    }

    private static void produce(String address, String compression) {
        Map<String, Object> settings = Map.of("bootstrap.servers", address, "compression.type", compression);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int i = 0; i < RECORDS; i++) producer.send(new ProducerRecord<>("numbers", compression + i));
        }
    }

    private static void consume(String address) {
        Map<String, Object> settings =
                Map.of("bootstrap.servers", address, "group.id", "readers", "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("numbers"));
            for (int seen = 0; seen < COMPRESSIONS.size() * RECORDS; ) {
                var records = consumer.poll(Duration.ofMinutes(2));
                if (records.isEmpty()) throw new AssertionError("only " + seen + " records came back");
                for (var record : records) {
                    String expected = COMPRESSIONS.get(seen / RECORDS) + seen++ % RECORDS;
                    if (!record.value().equals(expected)) {
                        throw new AssertionError(record.value() + " is not " + expected);
                    }
                }
            }
        }
    }
}
