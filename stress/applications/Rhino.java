// apt: librhino-java
// jars: js-1*.jar
// run: | -Xmx1g |

import org.mozilla.javascript.Context;
import org.mozilla.javascript.Function;
import org.mozilla.javascript.Scriptable;

/**
 * Embedded scripting: Rhino runs one log-analysis script twice, compiled to JVM classes and in its own bytecode
 * interpreter.
 */
public class Rhino {
    private static final String SCRIPT = """
            (function (count) {
                var seed = 7;
                function next(bound) { seed = seed * 16807 % 2147483647; return seed % bound; }
                var paths = ['/cart', '/search', '/item', '/login', '/checkout'], lines = [];
                for (var i = 0; i < count; i++) {
                    lines.push(['u' + next(400), next(4) ? 'GET' : 'POST', paths[next(5)] + '/' + next(90),
                                next(20) ? 200 : 503, next(900) + 'ms'].join(' '));
                }

                function Series() { this.samples = []; this.errors = 0; }
                Series.prototype.add = function (hit) {
                    this.samples.push(hit.millis); if (hit.status >= 500) this.errors++;
                };
                Series.prototype.summary = function () {
                    var sorted = this.samples.slice().sort((a, b) => a - b);
                    return { hits: sorted.length, errors: this.errors, p99: sorted[Math.floor(sorted.length * 0.99)],
                             mean: (sorted.reduce((a, b) => a + b, 0) / sorted.length).toFixed(2) };
                };

                var pattern = /^(\\w+) (GET|POST) (\\/[a-z]+)\\/(\\d+) (\\d{3}) (\\d+)ms$/;
                var hits = lines.map(line => pattern.exec(line))
                                .map(m => ({ user: m[1], path: m[3], item: +m[4], status: +m[5],
                                             millis: parseInt(m[6], 10) }));
                var byPath = {}, visits = new Map(), refused = 0;
                JSON.parse(JSON.stringify(hits)).forEach(function (hit) {
                    (byPath[hit.path] || (byPath[hit.path] = new Series())).add(hit);
                    visits.set(hit.user, (visits.get(hit.user) || '') + hit.path.charAt(2));
                    try { if (hit.millis > 890) throw new RangeError('slow'); } catch (e) { refused++; }
                });

                function distance(a, b) {
                    var row = [];
                    for (var j = 0; j <= b.length; j++) row[j] = j;
                    for (var i = 1; i <= a.length; i++) {
                        var diagonal = row[0]++;
                        for (j = 1; j <= b.length; j++) {
                            var above = row[j];
                            row[j] = Math.min(above + 1, row[j - 1] + 1, diagonal + (a[i - 1] === b[j - 1] ? 0 : 1));
                            diagonal = above;
                        }
                    }
                    return row[b.length];
                }
                var trails = Array.from(visits.values());
                var spread = trails.reduce((sum, trail) => sum + distance(trail, trails[0]), 0);
                return JSON.stringify({ refused: refused, spread: spread,
                                        paths: Object.keys(byPath).sort()
                                            .map(path => [path, byPath[path].summary()]) });
            })""";

    public static void main(String[] args) throws Exception {
        try (Context context = Context.enter()) {
            context.setLanguageVersion(Context.VERSION_ES6);
            Scriptable scope = context.initStandardObjects();
            Function compiled = load(context, scope, 9), interpreted = load(context, scope, -1);
            Rounds.run(args, 21, () -> compiled.call(context, scope, scope, new Object[] {8000})
                    + "\n" + interpreted.call(context, scope, scope, new Object[] {3000}));
        }
    }

    private static Function load(Context context, Scriptable scope, int optimization) {
        context.setOptimizationLevel(optimization);
        return (Function) context.evaluateString(scope, SCRIPT, "report.js", 1, null);
    }
}
