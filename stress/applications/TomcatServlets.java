// apt: libtomcat10-embed-java libtomcat10-java
// jars: tomcat10-embed-core.jar tomcat10-annotations-api.jar
// run: | -Xmx1g |

import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.net.CookieManager;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.catalina.Context;
import org.apache.catalina.connector.Connector;
import org.apache.catalina.startup.Tomcat;

/**
 * A web shop on embedded Tomcat, with pages, forms, sessions, async replies and errors, visited over loopback by the
 * JDK's client.
 */
@SuppressWarnings({"deprecation", "serial"})
public class TomcatServlets {
    private static final int SHOPPERS = 4, REQUESTS = 200;

    record Visit(Map<Integer, Integer> statuses, long pages) {}

    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir(Path.of("tomcat").toAbsolutePath().toString());
        tomcat.setSilent(true);
        tomcat.setPort(0);
        Connector connector = tomcat.getConnector();
        connector.setProperty("address", "127.0.0.1");
        connector.setProperty("connectionTimeout", "600000");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new Shop()).setAsyncSupported(true);
        context.addServletMappingDecoded("/shop/*", "shop");
        tomcat.start();
        URI shop = URI.create("http://127.0.0.1:" + connector.getLocalPort() + "/shop/");
        try (ExecutorService pool = Executors.newFixedThreadPool(SHOPPERS)) {
            Rounds.run(args, 9, () -> {
                List<Callable<Visit>> shoppers = new ArrayList<>();
                for (int i = 0; i < SHOPPERS; i++) {
                    Random random = new Random(i);
                    shoppers.add(() -> browse(shop, random));
                }
                List<Visit> visits = new ArrayList<>();
                for (Future<Visit> visit : pool.invokeAll(shoppers)) {
                    visits.add(visit.get());
                }
                return visits;
            });
        } finally {
            tomcat.stop();
            tomcat.destroy();
        }
    }

    private static Visit browse(URI shop, Random random) throws IOException, InterruptedException {
        Map<Integer, Integer> statuses = new TreeMap<>();
        long pages = 0;
        try (HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1)
                .cookieHandler(new CookieManager()).build()) {
            for (int i = 0; i < REQUESTS; i++) {
                String item = "item=" + URLEncoder.encode("café & crème " + random.nextInt(30), StandardCharsets.UTF_8);
                HttpRequest.Builder request = switch (random.nextInt(20)) {
                    case 0 -> HttpRequest.newBuilder(shop.resolve("missing"));
                    case 1, 2, 3 -> HttpRequest.newBuilder(shop.resolve("quote?" + item));
                    case 4, 5, 6, 7, 8 -> HttpRequest.newBuilder(shop.resolve("cart"))
                            .header("Content-Type", "application/x-www-form-urlencoded; charset=UTF-8")
                            .POST(HttpRequest.BodyPublishers.ofString(item));
                    default -> HttpRequest.newBuilder(shop.resolve("list?rows=" + random.nextInt(200) + "&" + item));
                };
                HttpResponse<String> response = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
                statuses.merge(response.statusCode(), 1, Integer::sum);
                pages = pages * 31 + (response.statusCode() == 200 ? response.body().hashCode() : 0);
            }
        }
        return new Visit(statuses, pages);
    }

    private static final class Shop extends HttpServlet {
        private static final class Cart extends TreeMap<String, Integer> {}

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            response.setContentType("text/html; charset=UTF-8");
            String item = request.getParameter("item");
            switch (request.getPathInfo()) {
                case "/list" -> {
                    PrintWriter page = response.getWriter();
                    for (int row = Integer.parseInt(request.getParameter("rows")); row > 0; row--) {
                        page.append("<tr><td>").append(item.replace("&", "&amp;")).append("</td><td>" + row * 199)
                                .append("</td></tr>\n");
                    }
                }
                case "/quote" -> {
                    AsyncContext later = request.startAsync();
                    later.setTimeout(0);
                    later.start(() -> quote(later, item));
                }
                default -> response.sendError(HttpServletResponse.SC_NOT_FOUND);
            }
        }

        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            HttpSession session = request.getSession();
            Cart cart = session.getAttribute("cart") instanceof Cart known ? known : new Cart();
            cart.merge(request.getParameter("item"), 1, Integer::sum);
            session.setAttribute("cart", cart);
            response.setContentType("text/plain; charset=UTF-8");
            response.getWriter().print(cart);
        }

        private static void quote(AsyncContext later, String item) {
            try {
                later.getResponse().getWriter().printf("%s costs %.2f", item, (item.hashCode() & 0xffff) / 100.0);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            } finally {
                later.complete();
            }
        }
    }
}
