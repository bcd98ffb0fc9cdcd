// apt: libjackson2-databind-java
// jars: jackson-core.jar jackson-databind.jar jackson-annotations.jar
// run: | -Xmx1g |

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.UUID;
import java.util.zip.CRC32;

/**
 * A REST service's work: Jackson writes orders, binds them back to records and beans, edits them as trees and rejects
 * bad ones.
 */
public class Jackson {
    private static final int ORDERS = 6000;
    private static final String[] CITIES = {"Oslo", "São Paulo", "Zürich", "東京", "Lagos", "\"Quoted\"\tTown"};

    public enum Status { OPEN, PAID, SHIPPED }

    @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "kind")
    @JsonSubTypes({@JsonSubTypes.Type(value = Card.class, name = "card"),
            @JsonSubTypes.Type(value = Invoice.class, name = "invoice")})
    public interface Payment {}

    public record Card(String lastDigits, int expiry) implements Payment {}

    public record Invoice(long number, boolean reminded) implements Payment {}

    public record Line(String sku, int quantity, BigDecimal price, double weight) {}

    public record Order(UUID id, Status status, Customer customer, Payment payment, List<Line> lines,
            Map<String, String> labels) {}

    /** A bean, so that binding also goes through setters and fields. */
    @JsonInclude(JsonInclude.Include.NON_NULL)
    public static final class Customer {
        public String city;
        public String note;
        private String name;

        public String getName() {
            return name;
        }

        public void setName(String name) {
            this.name = name;
        }
    }

    record Traffic(long bytes, BigDecimal sales, int rejected, long crc) {}

    public static void main(String[] args) throws Exception {
        ObjectMapper mapper = JsonMapper.builder().enable(MapperFeature.SORT_PROPERTIES_ALPHABETICALLY).build();
        Rounds.run(args, 24, () -> serve(mapper));
    }

    private static Traffic serve(ObjectMapper mapper) throws IOException {
        Random random = new Random(3);
        CRC32 crc = new CRC32();
        BigDecimal sales = BigDecimal.ZERO;
        long bytes = 0;
        int rejected = 0;
        for (int i = 0; i < ORDERS; i++) {
            byte[] request = mapper.writeValueAsBytes(order(random));
            for (Line line : mapper.readValue(request, Order.class).lines()) {
                sales = sales.add(line.price().multiply(BigDecimal.valueOf(line.quantity())));
            }
            JsonNode tree = mapper.readTree(request);
            ((ObjectNode) tree).put("status", i % 50 == 0 ? "LOST" : "SHIPPED");
            ((ObjectNode) tree.at("/customer")).put("note", "seen " + i);
            try {
                byte[] response = mapper.writeValueAsBytes(mapper.readValue(tree.toPrettyString(), Order.class));
                bytes += response.length;
                crc.update(response);
            } catch (JsonProcessingException unknownStatus) {
                rejected++;
            }
        }
        return new Traffic(bytes, sales, rejected, crc.getValue());
    }

    private static Order order(Random random) {
        Customer customer = new Customer();
        customer.setName("customer-" + random.nextInt(100_000));
        customer.city = CITIES[random.nextInt(CITIES.length)];
        Payment payment = random.nextBoolean()
                ? new Card(Integer.toString(1000 + random.nextInt(9000)), 2030 + random.nextInt(9))
                : new Invoice(random.nextLong(1L << 50), random.nextBoolean());
        List<Line> lines = new ArrayList<>();
        for (int n = 1 + random.nextInt(8); n > 0; n--) {
            BigDecimal price = BigDecimal.valueOf(random.nextInt(100_000), 2);
            lines.add(new Line("sku-" + random.nextInt(5000), 1 + random.nextInt(9), price, random.nextDouble() * 40));
        }
        Map<String, String> labels = new TreeMap<>(Map.of("channel", "web", "campaign", "c" + random.nextInt(40)));
        UUID id = new UUID(random.nextLong(), random.nextLong());
        return new Order(id, Status.values()[random.nextInt(2)], customer, payment, lines, labels);
    }
}
