// run: | -Xmx256m |

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;

/** Time until a service is ready: the JDK's HTTP server starts on loopback and answers one health check. */
public class FirstRequest {
    public static void main(String[] args) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0, "/health", exchange -> {
            try (exchange) {
                byte[] body = ("{\"status\":\"up\",\"asked\":\"" + exchange.getRequestURI() + "\"}")
                        .getBytes(StandardCharsets.UTF_8);
                exchange.getResponseHeaders().set("Content-Type", "application/json");
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            }
        });
        server.start();
        try (InputStream reply = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/health").toURL()
                .openStream()) {
            System.out.println(new String(reply.readAllBytes(), StandardCharsets.UTF_8));
        } finally {
            server.stop(0);
        }
    }
}
