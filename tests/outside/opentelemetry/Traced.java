import module java.base;
import module java.net.http;
import module jdk.httpserver;

/**
 * A request to one handler leads to a request to another, from a pool's thread. Nothing here names OpenTelemetry, so
 * both carry one trace id only if its agent has instrumented the JDK's server, executors and client.
 */
public final class Traced {
    public static void main(String[] arguments) throws Exception {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        try (var http = HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
                var handlers = Executors.newVirtualThreadPerTaskExecutor();
                var pool = Executors.newFixedThreadPool(2)) {
            Function<String, String> get = path -> {
                var request = HttpRequest.newBuilder(
                        URI.create("http://127.0.0.1:" + server.getAddress().getPort() + path));
                return http.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString()).join().body();
            };
            server.createContext("/back", exchange -> answer(exchange, ""));
            server.createContext("/front",
                    exchange -> answer(exchange, CompletableFuture.supplyAsync(() -> get.apply("/back"), pool).join()));
            server.setExecutor(handlers);
            server.start();
            System.gc();
            for (int i = 0; i < 20; i++) {
                String[] traces = get.apply("/front").split(" ");
                if (!traces[0].equals(traces[1])) throw new AssertionError(Arrays.toString(traces));
            }
            // The VM's gauges are read only by a periodic export.
            Thread.sleep(3000);
        } finally {
            server.stop(0);
        }
    }

    /** Answers with the request's trace id, and more text. */
    private static void answer(HttpExchange exchange, String more) throws IOException {
        try (exchange) {
            byte[] body = (exchange.getRequestHeaders().getFirst("traceparent").split("-")[1] + " " + more).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
