// apt: libh2-java
// jars: h2.jar
// run: | -Xmx1g |

import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Order entry in the manner of TPC-C on an in-memory H2 database. Two terminals each own a warehouse and contend for
 * the rows of a shared ledger. Their updates to the ledger commute, so the totals do not depend on interleaving.
 */
public class H2 {
    private static final String URL = "jdbc:h2:mem:shop;LOCK_TIMEOUT=600000";
    private static final int WAREHOUSES = 2, DISTRICTS = 5, CUSTOMERS = 100, ITEMS = 1000, TRANSACTIONS = 700;

    private static final String SCHEMA = """
            create table ledger(id int primary key, total decimal(14, 2)) as select x, 0 from system_range(0, 1);
            create table item(id int primary key, name varchar(24), price decimal(6, 2))
                as select x, 'item-' || x, 1 + mod(x * 37, 9900) / 100.0 from system_range(1, %4$d);
            create table stock(w int, item int, quantity int, primary key(w, item))
                as select w.x, i.x, 20 + mod(i.x, 70) from system_range(1, %1$d) w, system_range(1, %4$d) i;
            create table district(w int, d int, next_order int, primary key(w, d))
                as select w.x, d.x, 1 from system_range(1, %1$d) w, system_range(1, %2$d) d;
            create table customer(w int, d int, c int, name varchar(16), balance decimal(12, 2), primary key(w, d, c))
                as select w, d, c.x, 'name-' || mod(c.x, 30), 0 from district, system_range(1, %3$d) c;
            create index by_name on customer(w, d, name);
            create table orders(w int, d int, o int, c int, delivered boolean, primary key(w, d, o));
            create index by_customer on orders(w, d, c);
            create table line(w int, d int, o int, n int, item int, amount decimal(8, 2), primary key(w, d, o, n));
            """.formatted(WAREHOUSES, DISTRICTS, CUSTOMERS, ITEMS);

    public static void main(String[] args) throws Exception {
        try (ExecutorService pool = Executors.newFixedThreadPool(WAREHOUSES)) {
            Rounds.run(args, 12, () -> tradingDay(pool));
        }
    }

    private static String tradingDay(ExecutorService pool) throws Exception {
        try (Connection db = DriverManager.getConnection(URL); Statement sql = db.createStatement()) {
            sql.execute(SCHEMA);
            List<Callable<Long>> terminals = new ArrayList<>();
            for (int warehouse = 1; warehouse <= WAREHOUSES; warehouse++) {
                terminals.add(new Terminal(warehouse));
            }
            StringBuilder report = new StringBuilder();
            for (Future<Long> seen : pool.invokeAll(terminals)) {
                report.append("terminal saw ").append(seen.get()).append('\n');
            }
            ResultSet totals = sql.executeQuery("""
                    select (select count(*) from orders), (select sum(amount) from line),
                        (select sum(quantity) from stock),
                           (select sum(balance) from customer), (select sum(total) from ledger)""");
            totals.next();
            return report + "orders %s, sales %s, stock %s, balances %s, ledger %s".formatted(
                    totals.getString(1), totals.getString(2), totals.getString(3), totals.getString(4),
                    totals.getString(5));
        }
    }

    private static final class Terminal implements Callable<Long> {
        private final int w;
        private final Random random;
        private final Map<String, PreparedStatement> statements = new HashMap<>();
        private Connection db;

        Terminal(int warehouse) {
            w = warehouse;
            random = new Random(warehouse);
        }

        @Override
        public Long call() throws SQLException {
            long seen = 0;
            try (Connection connection = DriverManager.getConnection(URL)) {
                db = connection;
                db.setAutoCommit(false);
                for (int i = 0; i < TRANSACTIONS; i++) {
                    int kind = random.nextInt(100);
                    int d = 1 + random.nextInt(DISTRICTS), c = 1 + random.nextInt(CUSTOMERS);
                    long answer = kind < 45 ? newOrder(d, c)
                            : kind < 88 ? payment(d, c)
                            : kind < 92 ? orderStatus(d, c)
                            : kind < 96 ? delivery(d)
                            : lowStock(d);
                    seen = seen * 31 + answer;
                    if (random.nextInt(50) == 0) {
                        db.rollback();
                    } else {
                        db.commit();
                    }
                }
            }
            return seen;
        }

        private long newOrder(int d, int c) throws SQLException {
            int o = number("select next_order from district where w = ? and d = ? for update", w, d).intValue();
            update("update district set next_order = next_order + 1 where w = ? and d = ?", w, d);
            update("insert into orders values(?, ?, ?, ?, false)", w, d, o, c);
            for (int n = 5 + random.nextInt(10); n > 0; n--) {
                int item = 1 + random.nextInt(ITEMS), count = 1 + random.nextInt(10);
                BigDecimal amount = number("select price from item where id = ?", item)
                        .multiply(BigDecimal.valueOf(count));
                update("update stock set quantity = quantity - ? + case when quantity < 20 then 91 else 0 end "
                        + "where w = ? and item = ?",
                        count, w, item);
                update("insert into line values(?, ?, ?, ?, ?, ?)", w, d, o, n, item, amount);
            }
            return o;
        }

        private long payment(int d, int c) throws SQLException {
            BigDecimal amount = BigDecimal.valueOf(100 + random.nextInt(500_000), 2);
            int payer = number("select max(c) from customer where w = ? and d = ? and name = ?", w, d, "name-" + c % 30)
                    .intValue();
            update("update customer set balance = balance - ? where w = ? and d = ? and c = ?", amount, w, d, payer);
            update("update ledger set total = total + ? where id = ?", amount, c % 2);
            return payer;
        }

        private long orderStatus(int d, int c) throws SQLException {
            return number("select sum(amount) from orders o join line l on l.w = o.w and l.d = o.d and l.o = o.o"
                    + " where o.w = ? and o.d = ? and o.c = ?", w, d, c).longValue();
        }

        private long delivery(int d) throws SQLException {
            int oldest = number("select min(o) from orders where w = ? and d = ? and not delivered", w, d).intValue();
            return update("update orders set delivered = true where w = ? and d = ? and o between ? and ?", w, d,
                    oldest, oldest + 9);
        }

        private long lowStock(int d) throws SQLException {
            int next = number("select next_order from district where w = ? and d = ?", w, d).intValue();
            return number("select count(distinct s.item) from line l join stock s on s.w = l.w and s.item = l.item"
                    + " where l.w = ? and l.d = ? and l.o >= ? and s.quantity < 30", w, d, next - 20).longValue();
        }

        private BigDecimal number(String sql, Object... values) throws SQLException {
            try (ResultSet rows = bind(sql, values).executeQuery()) {
                BigDecimal value = rows.next() ? rows.getBigDecimal(1) : null;
                return value == null ? BigDecimal.ZERO : value;
            }
        }

        private int update(String sql, Object... values) throws SQLException {
            return bind(sql, values).executeUpdate();
        }

        private PreparedStatement bind(String sql, Object... values) throws SQLException {
            PreparedStatement statement = statements.get(sql);
            if (statement == null) {
                statement = db.prepareStatement(sql);
                statements.put(sql, statement);
            }
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            return statement;
        }
    }
}
