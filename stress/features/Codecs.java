import static java.nio.charset.StandardCharsets.UTF_8;

import module java.base;

/** The library's encodings, digests and ciphers, which VMs give machine code of their own. */
final class Codecs {
    interface Codec { Object apply(byte[] input) throws Exception; }

    private static final byte[] KEY = new byte[32];
    private static long nonce;

    static final List<Feature> FEATURES = List.of(
            bytes("Base64 encoding", input -> input, Base64.getEncoder()::encode),
            bytes("Base64 decoding", Base64.getEncoder()::encode, Base64.getDecoder()::decode),
            bytes("UTF-8 both ways", Base64.getEncoder()::encode, input -> new String(input, UTF_8).getBytes(UTF_8)),
            bytes("CRC-32", input -> input, Codecs::checksum),
            digest("SHA-256"),
            digest("SHA-512"),
            digest("SHA3-256"),
            cipher("AES-GCM", "AES/GCM/NoPadding", "AES", bytes -> new GCMParameterSpec(128, bytes)),
            cipher("ChaCha20-Poly1305", "ChaCha20-Poly1305", "ChaCha20", IvParameterSpec::new),
            signature("RSA signature", "RSA", 2048, "SHA256withRSA"),
            signature("ECDSA signature", "EC", 256, "SHA256withECDSA"),
            Feature.calls("exp, log, pow and sin", 30_000,
                    index -> (long) Math.pow(Math.exp(Math.sin(index)), Math.log(index + 2))));

    private static Feature bytes(String name, UnaryOperator<byte[]> prepare, Codec codec) {
        return new Feature(name, "4 KiB", 100, messages -> {
            byte[] random = new byte[4 << 10];
            new Random(1).nextBytes(random);
            byte[] input = prepare.apply(random), brief = prepare.apply(Arrays.copyOf(random, 96));
            // Long messages alone would take many seconds to make the code hot.
            for (int call = 0; call < 30_000; call++) Feature.keep(codec.apply(brief));
            return Feature.repeat(messages, _ -> Feature.keep(codec.apply(input)));
        });
    }

    private static long checksum(byte[] input) {
        CRC32 checksum = new CRC32();
        checksum.update(input);
        return checksum.getValue();
    }

    private static Feature digest(String name) {
        return bytes(name, input -> input, input -> MessageDigest.getInstance(name).digest(input));
    }

    private static Feature cipher(String name, String transformation, String algorithm,
            Function<byte[], AlgorithmParameterSpec> parameters) {
        return bytes(name, input -> input, input -> {
            Cipher cipher = Cipher.getInstance(transformation);
            cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(KEY, algorithm),
                    parameters.apply(ByteBuffer.allocate(12).putLong(++nonce).array()));
            return cipher.doFinal(input);
        });
    }

    private static Feature signature(String name, String algorithm, int bits, String scheme) {
        return new Feature(name, "call", 1, count -> {
            KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
            generator.initialize(bits);
            java.security.Signature signer = java.security.Signature.getInstance(scheme);
            signer.initSign(generator.generateKeyPair().getPrivate());
            return Feature.repeat(count, _ -> {
                signer.update(KEY);
                return signer.sign().length;
            });
        });
    }
}
