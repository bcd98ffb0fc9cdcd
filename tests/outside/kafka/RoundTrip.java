import module java.base;

import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;

/** Starts a broker on loopback, sends it records in every compression, and reads them all back in order. */
public final class RoundTrip {
    private static final List<String> COMPRESSIONS = List.of("none", "gzip", "snappy", "lz4", "zstd");
    private static final int RECORDS = 10_000;

    public static void main(String[] arguments) throws Exception {
        String address = freeAddress();
        KafkaRaftServer broker = format(address, freeAddress());
        broker.startup();
        try {
            for (String compression : COMPRESSIONS) produce(address, compression);
            consume(address);
        } finally {
            broker.shutdown();
            broker.awaitShutdown();
        }
    }

    private static String freeAddress() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            return "127.0.0.1:" + socket.getLocalPort();
        }
    }

    private static KafkaRaftServer format(String broker, String controller) throws IOException {
        String text = """
                process.roles=broker,controller
                node.id=1
                listeners=PLAINTEXT://%1$s,CONTROLLER://%2$s
                controller.listener.names=CONTROLLER
                controller.quorum.voters=1@%2$s
                log.dirs=data
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                group.initial.rebalance.delay.ms=0
                """.formatted(broker, controller);
        Files.writeString(Path.of("broker.properties"), text);
        StorageTool.execute(new String[] {"format", "-t", Uuid.randomUuid().toString(), "-c", "broker.properties"}, System.out);
        Properties properties = new Properties();
        properties.load(new StringReader(text));
        return new KafkaRaftServer(KafkaConfig.fromProps(properties), Time.SYSTEM);
    }

    private static void produce(String address, String compression) {
        Map<String, Object> settings = Map.of("bootstrap.servers", address, "compression.type", compression);
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int i = 0; i < RECORDS; i++) producer.send(new ProducerRecord<>("numbers", compression + i));
        }
    }

    private static void consume(String address) {
        Map<String, Object> settings = Map.of("bootstrap.servers", address, "group.id", "readers", "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("numbers"));
            for (int seen = 0; seen < COMPRESSIONS.size() * RECORDS; ) {
                var records = consumer.poll(Duration.ofMinutes(2));
                if (records.isEmpty()) throw new AssertionError("only " + seen + " records came back");
                for (var record : records) {
                    String expected = COMPRESSIONS.get(seen / RECORDS) + seen++ % RECORDS;
                    if (!record.value().equals(expected)) throw new AssertionError(record.value() + " is not " + expected);
                }
            }
        }
    }
}
