// run: | -Xmx1g |
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;

/** Building, concatenating, searching, splitting, comparing and transcoding Latin-1 and UTF-16 strings. */
public class Strings {
    static String text(String alphabet) {
        SplittableRandom random = new SplittableRandom(4);
        StringBuilder text = new StringBuilder();
        for (int word = 1; word <= 20_000; word++) {
            for (int n = 2 + random.nextInt(8); n > 0; n--) {
                text.append(alphabet.charAt(random.nextInt(alphabet.length())));
            }
            text.append(word % 12 == 0 ? '\n' : ' ');
        }
        return text.toString();
    }

    static long build(String[] words) {
        long sum = 0;
        StringBuilder all = new StringBuilder();
        for (int i = 1; i < words.length; i++) {
            String entry = words[i] + '=' + i + ";" + words[i - 1];
            sum += entry.hashCode() + Integer.signum(words[i].compareTo(words[i - 1]));
            all.append(words[i], 0, 2).append(i * 7919L).append(',');
            sum += Integer.parseInt(entry.substring(entry.indexOf('=') + 1, entry.lastIndexOf(';')));
        }
        return sum + all.reverse().toString().hashCode();
    }

    static long search(String text, String[] words) {
        long sum = 0;
        for (int i = 1; i <= 20; i++) sum += text.indexOf(words[words.length - i * 100]) + text.indexOf('#', i);
        for (int i = 0; i < text.length(); i++) if (text.charAt(i) == 'e') sum++;
        for (String line : text.split("\n")) sum += line.toUpperCase(Locale.ROOT).replace("E", "33").strip().length();
        return sum;
    }

    static long transcode(String text) {
        long sum = 0;
        for (int i = 0; i < 4; i++) {
            byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
            if (new String(bytes, StandardCharsets.UTF_8).equals(text)) sum += bytes.length;
            sum += new String(text.toCharArray()).hashCode();
        }
        return sum;
    }

    static long exercise(String text) {
        long sum = 0;
        for (int i = 0; i < 4; i++) {
            String[] words = text.split(" ");
            sum = sum * 31 + build(words) + search(text, words) + transcode(text) + String.join("--", words).length();
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        String narrow = text("eeettaaoinshrdlucmfw"), wide = text("eettaaoinshrdl\u00e9\u00f1\u0436\u0434\u4e2d");
        Rounds.run(args, 18, () -> List.of(exercise(narrow), exercise(wide)));
    }
}
