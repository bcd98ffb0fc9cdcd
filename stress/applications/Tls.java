// run: | -Xmx1g -Dsun.net.httpserver.nodelay=true |

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManagerFactory;
import javax.security.auth.x500.X500Principal;

/**
 * HTTPS over loopback between the JDK's own server and client: full handshakes with RSA and elliptic-curve keys, small
 * requests and bulk transfers. HotSpot runs much of this as intrinsics (AES, GHASH, ChaCha20, Poly1305, SHA-2,
 * big-number multiplication).
 */
public class Tls {
    private static final int CONNECTIONS = 3, SMALL_REQUESTS = 8, BULK_BYTES = 1 << 20;
    private static final char[] PASSWORD = "throwaway".toCharArray();

    record Suite(String protocol, String cipher) {}

    private static final List<Suite> SUITES = List.of(
            new Suite("TLSv1.3", "TLS_AES_128_GCM_SHA256"),
            new Suite("TLSv1.3", "TLS_CHACHA20_POLY1305_SHA256"),
            new Suite("TLSv1.2", "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"),
            new Suite("TLSv1.2", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"));

    public static void main(String[] args) throws Exception {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        addIdentity(store, "RSA", 2048, "SHA256withRSA", "300d06092a864886f70d01010b0500");
        addIdentity(store, "EC", 256, "SHA256withECDSA", "300a06082a8648ce3d040302");
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(store, PASSWORD);
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);

        HttpsServer server = HttpsServer.create(new InetSocketAddress("127.0.0.1", 0), 0, "/", Tls::echo);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.start();
        URI uri = URI.create("https://127.0.0.1:" + server.getAddress().getPort() + "/");
        byte[] payload = new byte[BULK_BYTES];
        new Random(5).nextBytes(payload);
        try {
            Rounds.run(args, 9, () -> {
                StringJoiner report = new StringJoiner("\n");
                for (Suite suite : SUITES) {
                    MessageDigest digest = MessageDigest.getInstance("SHA-256");
                    for (int i = 0; i < CONNECTIONS; i++) {
                        converse(uri, trust, suite, payload, digest);
                    }
                    report.add(suite + " " + HexFormat.of().formatHex(digest.digest()));
                }
                return report.toString();
            });
        } finally {
            server.stop(0);
        }
    }

    private static void echo(HttpExchange exchange) throws IOException {
        try (exchange) {
            byte[] body = exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    /** One connection. A new context has no session to resume, so the handshake is a full one. */
    private static void converse(URI uri, TrustManagerFactory trust, Suite suite, byte[] payload, MessageDigest digest)
            throws Exception {
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        SSLParameters only = new SSLParameters(new String[] {suite.cipher()}, new String[] {suite.protocol()});
        HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).sslContext(context)
                .sslParameters(only);
        try (HttpClient client = builder.build()) {
            for (int i = 0; i <= SMALL_REQUESTS; i++) {
                int length = i < SMALL_REQUESTS ? 100 + 300 * i : payload.length;
                HttpRequest request = HttpRequest.newBuilder(uri)
                        .POST(HttpRequest.BodyPublishers.ofByteArray(payload, 0, length)).build();
                HttpResponse<byte[]> response = client.send(request, HttpResponse.BodyHandlers.ofByteArray());
                digest.update(response.sslSession().orElseThrow().getCipherSuite().getBytes(StandardCharsets.US_ASCII));
                digest.update(response.body());
            }
        }
    }

    /**
     * Adds a key and a self-signed certificate for 127.0.0.1. The seed is fixed so that every run searches for the same
     * primes.
     */
    private static void addIdentity(KeyStore store, String algorithm, int bits, String signing, String signingDer)
            throws GeneralSecurityException {
        SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
        seeded.setSeed(bits);
        KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
        generator.initialize(bits, seeded);
        KeyPair pair = generator.generateKeyPair();

        HexFormat hex = HexFormat.of();
        byte[] version3AndSerial = hex.parseHex("a003020102" + "020101"), signedWith = hex.parseHex(signingDer);
        byte[] name = new X500Principal("CN=loopback " + algorithm).getEncoded();
        byte[] validity = der(0x30, der(0x17, "000101000000Z".getBytes(StandardCharsets.US_ASCII)),
                der(0x18, "99991231235959Z".getBytes(StandardCharsets.US_ASCII)));
        byte[] loopbackName = der(0x30, hex.parseHex("0603551d11"),
                der(0x04, der(0x30, der(0x87, new byte[] {127, 0, 0, 1}))));
        byte[] body = der(0x30, version3AndSerial, signedWith, name, validity, name, pair.getPublic().getEncoded(),
                der(0xa3, der(0x30, loopbackName)));
        Signature signer = Signature.getInstance(signing);
        signer.initSign(pair.getPrivate());
        signer.update(body);
        byte[] encoded = der(0x30, body, signedWith, der(0x03, new byte[] {0}, signer.sign()));
        Certificate certificate = CertificateFactory.getInstance("X.509")
                .generateCertificate(new ByteArrayInputStream(encoded));
        store.setKeyEntry(algorithm, pair.getPrivate(), PASSWORD, new Certificate[] {certificate});
    }

    private static byte[] der(int tag, byte[]... parts) {
        int length = 0;
        for (byte[] part : parts) {
            length += part.length;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        if (length > 0xff) {
            out.write(0x82);
            out.write(length >> 8);
        } else if (length > 0x7f) {
            out.write(0x81);
        }
        out.write(length);
        for (byte[] part : parts) {
            out.writeBytes(part);
        }
        return out.toByteArray();
    }
}
