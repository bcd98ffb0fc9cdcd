package sample;

import module java.base;
import module java.net.http;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** A web service over JDBC on virtual threads, and clients that check that it loses no deposit. */
@SpringBootApplication
public class Accounts {
    private static final int ACCOUNTS = 8, CLIENTS = 32, DEPOSITS = 100;

    public record Receipt(int account, boolean virtual) {}

    @RestController
    public static class Teller {
        private final JdbcTemplate database;

        Teller(JdbcTemplate database) {
            this.database = database;
            database.execute("create table account(id int primary key, balance int)");
            for (int id = 0; id < ACCOUNTS; id++) database.update("insert into account values(?, 0)", id);
        }

        @Transactional
        @PostMapping("/deposit/{id}")
        public Receipt deposit(@PathVariable int id) {
            database.update("update account set balance = balance + 1 where id = ?", id);
            return new Receipt(id, Thread.currentThread().isVirtual());
        }
    }

    public static void main(String[] arguments) throws Exception {
        try (var service = SpringApplication.run(Accounts.class, "--server.address=127.0.0.1", "--server.port=0",
                        "--spring.threads.virtual.enabled=true",
                        "--spring.datasource.url=jdbc:h2:mem:bank;LOCK_TIMEOUT=60000");
                var http = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
                var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            String base = "http://127.0.0.1:" + service.getEnvironment().getProperty("local.server.port");
            Callable<Void> client = () -> deposit(http, base);
            for (Future<Void> done : threads.invokeAll(Collections.nCopies(CLIENTS, client))) done.get();
            var database = service.getBean(JdbcTemplate.class);
            expect(CLIENTS * DEPOSITS, database.queryForObject("select sum(balance) from account", Integer.class));
        }
    }

    private static Void deposit(HttpClient http, String base) throws Exception {
        for (int i = 0; i < DEPOSITS; i++) {
            int id = i % ACCOUNTS;
            var request = HttpRequest.newBuilder(URI.create(base + "/deposit/" + id))
                    .POST(HttpRequest.BodyPublishers.noBody());
            String receipt = http.send(request.build(), HttpResponse.BodyHandlers.ofString()).body();
            expect("{\"account\":" + id + ",\"virtual\":true}", receipt);
        }
        return null;
    }

    private static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(actual + " is not " + expected);
    }
}
