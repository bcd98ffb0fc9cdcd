import module java.base;

/** Digests, ciphers and curves over many lengths, fed in uneven pieces. Each line sums up all of one algorithm's results. */
public class CryptoIntrinsics {
    static final int[] LENGTHS = {0, 1, 15, 16, 17, 55, 56, 64, 111, 112, 128, 129, 511, 513, 1024, 1040, 3000, 17_000};
    static final Random RANDOM = new Random(3);

    static byte[] random(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    static byte[] ones(int length) {
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, (byte) -1);
        return bytes;
    }

    static long fold(long sum, byte[] bytes) {
        for (byte b : bytes) sum = sum * 1_000_003 + b;
        return sum;
    }

    static void digest(String algorithm) throws Exception {
        MessageDigest digest = MessageDigest.getInstance(algorithm);
        long sum = 0;
        for (int length : LENGTHS) {
            byte[] bytes = random(length);
            int split = RANDOM.nextInt(Math.min(length, 200) + 1);
            digest.update(bytes, 0, split);
            digest.update(bytes, split, length - split);
            sum = fold(sum, digest.digest());
        }
        Show.line(algorithm, Long.toHexString(sum));
    }

    static void cipher(String transformation, int keyLength, Supplier<AlgorithmParameterSpec> parameters) throws Exception {
        long sum = 0;
        boolean restored = true;
        for (int length : LENGTHS) {
            Key key = new SecretKeySpec(random(keyLength), transformation.split("[/-]")[0]);
            AlgorithmParameterSpec chosen = parameters.get();
            byte[] plain = length % 2 == 0 ? random(length) : ones(length), buffer = Arrays.copyOf(plain, length + 32);
            Cipher cipher = Cipher.getInstance(transformation);
            cipher.init(Cipher.ENCRYPT_MODE, key, chosen);
            int first = RANDOM.nextInt(Math.min(length, 40) + 1), second = Math.min(length - first, 3);
            int written = cipher.update(plain, 0, first, buffer, 0);
            written += cipher.update(plain, first, second, buffer, written);
            written += cipher.doFinal(plain, first + second, length - first - second, buffer, written);
            sum = fold(sum, buffer);
            cipher = Cipher.getInstance(transformation);
            cipher.init(Cipher.DECRYPT_MODE, key, chosen);
            restored &= Arrays.equals(buffer, 0, cipher.doFinal(buffer, 0, written, buffer, 0), plain, 0, length);
        }
        Show.line(transformation + " " + 8 * keyLength, Show.all(Long.toHexString(sum), restored));
    }

    static void curve() throws Exception {
        SecureRandom seeded = SecureRandom.getInstance("SHA1PRNG");
        seeded.setSeed(4);
        KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
        generator.initialize(new ECGenParameterSpec("secp256r1"), seeded);
        KeyAgreement agreement = KeyAgreement.getInstance("ECDH");
        agreement.init(generator.generateKeyPair().getPrivate());
        agreement.doPhase(generator.generateKeyPair().getPublic(), true);
        Show.line("P-256", HexFormat.of().formatHex(agreement.generateSecret()));
    }

    public static void main(String[] args) throws Exception {
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-256")) digest(algorithm);
        for (int keyLength : new int[] {16, 24, 32}) {
            cipher("AES/ECB/PKCS5Padding", keyLength, () -> null);
            cipher("AES/CBC/PKCS5Padding", keyLength, () -> new IvParameterSpec(random(16)));
            cipher("AES/CTR/NoPadding", keyLength, () -> new IvParameterSpec(keyLength == 16 ? ones(16) : random(16)));
            cipher("AES/GCM/NoPadding", keyLength, () -> new GCMParameterSpec(128, random(keyLength == 16 ? 20 : 12)));
        }
        cipher("DES/CBC/PKCS5Padding", 8, () -> new IvParameterSpec(random(8)));
        cipher("DES/CTR/NoPadding", 8, () -> new IvParameterSpec(ones(8)));
        cipher("ChaCha20", 32, () -> new ChaCha20ParameterSpec(random(12), 1));
        cipher("ChaCha20-Poly1305", 32, () -> new IvParameterSpec(random(12)));
        curve();
    }
}
