// run: | -Xmx1g |
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * java.util.regex over a generated log: groups, alternation, back references, look-around, replacement and splitting.
 */
public class Regex {
    static final List<Pattern> PATTERNS = List.of(
            Pattern.compile("^(\\d{2}):(\\d{2}):(\\d{2}) (WARN|ERROR) .*?took=(\\d+)ms$", Pattern.MULTILINE),
            Pattern.compile("\\b[a-z][\\w.]*@[a-z]+\\.(?:test|example)\\b"),
            Pattern.compile("/(?:cart|users|search)/(\\p{XDigit}+)"),
            Pattern.compile("([a-f])\\1+"),
            Pattern.compile("(?<=took=)\\d{3,}(?!\\d)"),
            Pattern.compile("timeout|refused|retry", Pattern.CASE_INSENSITIVE));
    static final Pattern NUMBER = Pattern.compile("(\\d+)(ms)"), SEPARATOR = Pattern.compile("[\\s=/]+");

    static String log() {
        SplittableRandom random = new SplittableRandom(5);
        String[] levels = {"INFO", "INFO", "DEBUG", "WARN", "ERROR"}, paths = {"cart", "users", "search", "static"};
        String[] notes = {"ok", "cached", "Timeout", "will RETRY", "accepted"};
        StringBuilder log = new StringBuilder();
        for (int i = 0; i < 8_000; i++) {
            log.append(random.nextInt(10, 24)).append(':').append(random.nextInt(10, 60))
                    .append(':').append(random.nextInt(10, 60)).append(' ').append(levels[random.nextInt(5)])
                    .append(" user").append(random.nextInt(999)).append("@shop.test /").append(paths[random.nextInt(4)])
                    .append('/').append(Integer.toHexString(random.nextInt()))
                    .append(' ').append(notes[random.nextInt(5)])
                    .append(" took=").append(random.nextInt(400)).append("ms\n");
        }
        return log.toString();
    }

    static List<Long> round(String log) {
        List<Long> results = new ArrayList<>();
        for (Pattern pattern : PATTERNS) {
            long sum = 0;
            for (Matcher m = pattern.matcher(log); m.find(); ) sum += m.start() + m.group(m.groupCount()).length();
            results.add(sum);
        }
        results.add((long) NUMBER.matcher(log).replaceAll("$2:$1").hashCode());
        results.add((long) SEPARATOR.split(log).length);
        return results;
    }

    public static void main(String[] args) throws Exception {
        String log = log();
        Rounds.run(args, 24, () -> round(log));
    }
}
