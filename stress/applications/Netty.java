// apt: libnetty-java
// jars: netty-common.jar netty-buffer.jar netty-resolver.jar netty-transport.jar netty-codec.jar netty-codec-http.jar
// run: | -Xmx1g |

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpRequest;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.net.SocketAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.zip.CRC32;

/**
 * A key-value service over HTTP on Netty, with pooled direct buffers, and Netty clients that pipeline requests over
 * loopback.
 */
public class Netty {
    private static final int CONNECTIONS = 4, REQUESTS = 6000, IN_FLIGHT = 16, KEYS = 300, MAX_BODY = 1 << 16;

    record Replies(int misses, long bytes, long crc) {}

    public static void main(String[] args) throws Exception {
        EventLoopGroup serverLoop = new NioEventLoopGroup(1), clientLoop = new NioEventLoopGroup(1);
        try {
            Channel server = new ServerBootstrap().group(serverLoop).channel(NioServerSocketChannel.class)
                    .childHandler(pipeline(HttpServerCodec::new, Store::new))
                    .bind("127.0.0.1", 0).sync().channel();
            Rounds.run(args, 18, () -> load(clientLoop, server.localAddress()));
        } finally {
            clientLoop.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
            serverLoop.shutdownGracefully(0, 10, TimeUnit.SECONDS).sync();
        }
    }

    private static List<Replies> load(EventLoopGroup loop, SocketAddress server) throws InterruptedException {
        List<Client> clients = new ArrayList<>();
        for (int i = 0; i < CONNECTIONS; i++) {
            Client client = new Client(new Random(i));
            new Bootstrap().group(loop).channel(NioSocketChannel.class)
                    .handler(pipeline(HttpClientCodec::new, () -> client))
                    .connect(server).sync();
            clients.add(client);
        }
        return clients.stream().map(client -> client.done.join()).toList();
    }

    private static ChannelHandler pipeline(Supplier<ChannelHandler> codec, Supplier<ChannelHandler> application) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                channel.pipeline().addLast(codec.get(), new HttpObjectAggregator(MAX_BODY), application.get());
            }
        };
    }

    /** The server's end of one connection, with keys of its own. */
    private static final class Store extends SimpleChannelInboundHandler<FullHttpRequest> {
        private final Map<String, ByteBuf> values = new HashMap<>();

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request) {
            String key = new QueryStringDecoder(request.uri()).parameters().get("key").getFirst();
            ByteBuf known = values.get(key);
            FullHttpResponse response;
            if (request.method().equals(HttpMethod.PUT)) {
                values.put(key,
                        context.alloc().directBuffer(request.content().readableBytes()).writeBytes(request.content()));
                if (known != null) {
                    known.release();
                }
                response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CREATED);
            } else if (known != null) {
                response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK,
                        known.retainedDuplicate());
            } else {
                response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.NOT_FOUND);
            }
            response.headers().set("x-request-id", request.headers().get("x-request-id"));
            HttpUtil.setContentLength(response, response.content().readableBytes());
            context.write(response);
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            context.flush();
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            values.values().forEach(ByteBuf::release);
        }
    }

    private static final class Client extends SimpleChannelInboundHandler<FullHttpResponse> {
        final CompletableFuture<Replies> done = new CompletableFuture<>();
        private final Random random;
        private final CRC32 crc = new CRC32();
        private int sent, received, misses;
        private long bytes;

        Client(Random random) {
            this.random = random;
        }

        @Override
        public void channelActive(ChannelHandlerContext context) {
            channelReadComplete(context);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, FullHttpResponse response) {
            if (response.headers().getInt("x-request-id") != received++) {
                throw new AssertionError("reply out of order");
            }
            misses += response.status().equals(HttpResponseStatus.NOT_FOUND) ? 1 : 0;
            bytes += response.content().readableBytes();
            crc.update(response.content().nioBuffer());
            if (received == REQUESTS) {
                done.complete(new Replies(misses, bytes, crc.getValue()));
                context.close();
            }
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            while (sent < Math.min(REQUESTS, received + IN_FLIGHT)) {
                boolean put = random.nextInt(4) == 0;
                ByteBuf body = context.alloc().buffer();
                for (int words = put ? 1 + random.nextInt(256) : 0; words > 0; words--) {
                    body.writeLong(random.nextLong());
                }
                String uri = "/values?key=user%20" + random.nextInt(KEYS);
                HttpMethod method = put ? HttpMethod.PUT : HttpMethod.GET;
                FullHttpRequest request = new DefaultFullHttpRequest(HttpVersion.HTTP_1_1, method, uri, body);
                request.headers().set("host", "127.0.0.1").set("accept", "application/octet-stream")
                        .setInt("x-request-id", sent++);
                HttpUtil.setContentLength(request, body.readableBytes());
                context.write(request);
            }
            context.flush();
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            done.completeExceptionally(cause);
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            done.completeExceptionally(new AssertionError("closed after " + received + " replies"));
        }
    }
}
