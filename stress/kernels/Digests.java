// run: | -Xmx1g |
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

/**
 * Library code that a VM usually replaces with hand-written machine code: digests, checksums, Base64 and BigInteger.
 */
public class Digests {
    static List<Object> round(byte[] data, BigInteger base, BigInteger modulus) throws Exception {
        List<Object> results = new ArrayList<>();
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-256", "SHA-512")) {
            MessageDigest digest = MessageDigest.getInstance(algorithm);
            for (int i = 0; i < 8; i++) digest.update(data);
            byte[] chain = digest.digest();
            for (int i = 0; i < 2_500; i++) chain = digest.digest(chain);
            results.add(HexFormat.of().formatHex(chain, 0, 4));
        }
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            for (int i = 0; i < 80; i++) checksum.update(data);
            results.add(checksum.getValue());
        }
        int intact = 0;
        for (int i = 0; i < 16; i++) {
            if (Arrays.equals(data, Base64.getDecoder().decode(Base64.getEncoder().encode(data)))) intact++;
        }
        results.add(intact);
        BigInteger power = base;
        for (int i = 0; i < 2; i++) power = power.modPow(base, modulus);
        BigInteger large = power.pow(24).multiply(base.pow(20));
        results.add(large.divide(modulus.pow(10)).toString().hashCode());
        return results;
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(8);
        byte[] data = new byte[256 << 10];
        random.nextBytes(data);
        BigInteger base = new BigInteger(2040, random), modulus = new BigInteger(2048, random).setBit(2047).setBit(0);
        Rounds.run(args, 30, () -> round(data, base, modulus));
    }
}
