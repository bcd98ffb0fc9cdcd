// apt: liblucene8-java
// jars: lucene-core-8*.jar lucene-analyzers-common-8*.jar lucene-queryparser-8*.jar
// run: | -Xmx1g |

import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import java.util.StringJoiner;
import org.apache.lucene.analysis.Analyzer;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.IntPoint;
import org.apache.lucene.document.NumericDocValuesField;
import org.apache.lucene.document.StringField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LogDocMergePolicy;
import org.apache.lucene.index.SerialMergeScheduler;
import org.apache.lucene.index.Term;
import org.apache.lucene.queryparser.classic.ParseException;
import org.apache.lucene.queryparser.classic.QueryParser;
import org.apache.lucene.search.BooleanClause.Occur;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.Sort;
import org.apache.lucene.search.SortField;
import org.apache.lucene.search.TopDocs;
import org.apache.lucene.store.Directory;
import org.apache.lucene.store.MMapDirectory;

/**
 * A search node's work: Lucene indexes, updates and merges documents in memory-mapped files, then answers a mix of
 * queries.
 */
public class Lucene {
    private static final int DOCUMENTS = 4000, QUERIES = 240, VOCABULARY = 8000;
    private static final String[] SYLLABLES = "ka ri to men sul da vo pre lin gu ash or tel ni bu zen".split(" ");
    private static final String[] ENDINGS = {"", "s", "ing", "ed", "ation"};
    private static final String[] SHAPES =
            {"%s", "%s %s %s", "+%s +%s", "+%s -%s", "\"%s %s\"~4", "%.5s*", "title:%s^3 %s", "%s~1"};

    record Answers(int documents, long matches, long ranking) {}

    public static void main(String[] args) throws Exception {
        Rounds.run(args, 9, () -> {
            try (Directory directory = new MMapDirectory(Path.of("index")); Analyzer analyzer = new EnglishAnalyzer()) {
                index(directory, analyzer);
                return search(directory, analyzer);
            }
        });
    }

    private static void index(Directory directory, Analyzer analyzer) throws IOException {
        IndexWriterConfig config = new IndexWriterConfig(analyzer)
                .setOpenMode(IndexWriterConfig.OpenMode.CREATE)
                .setMaxBufferedDocs(350)
                .setRAMBufferSizeMB(IndexWriterConfig.DISABLE_AUTO_FLUSH)
                .setMergePolicy(new LogDocMergePolicy())
                .setMergeScheduler(new SerialMergeScheduler());
        Random random = new Random(1);
        try (IndexWriter writer = new IndexWriter(directory, config)) {
            for (int i = 0; i < DOCUMENTS; i++) {
                String id = Integer.toString(i % 20 == 19 ? random.nextInt(i) : i);
                int price = random.nextInt(1000);
                Document document = new Document();
                document.add(new StringField("id", id, Field.Store.YES));
                document.add(new TextField("title", text(random, 6), Field.Store.YES));
                document.add(new TextField("body", text(random, 20 + random.nextInt(100)), Field.Store.NO));
                document.add(new IntPoint("price", price));
                document.add(new NumericDocValuesField("price", price));
                writer.updateDocument(new Term("id", id), document);
            }
        }
    }

    private static Answers search(Directory directory, Analyzer analyzer) throws IOException, ParseException {
        Random random = new Random(2);
        QueryParser parser = new QueryParser("body", analyzer);
        Sort cheapest = new Sort(new SortField("price", SortField.Type.LONG));
        long matches = 0, ranking = 0;
        try (DirectoryReader reader = DirectoryReader.open(directory)) {
            IndexSearcher searcher = new IndexSearcher(reader);
            for (int i = 0; i < QUERIES; i++) {
                Query query = parser.parse(
                        SHAPES[i % SHAPES.length].formatted(word(random), word(random), word(random)));
                if (i % 3 == 0) {
                    Query affordable = IntPoint.newRangeQuery("price", 0, random.nextInt(1000));
                    query = new BooleanQuery.Builder().add(query, Occur.MUST).add(affordable, Occur.FILTER).build();
                }
                TopDocs top = i % 5 == 0 ? searcher.search(query, 5, cheapest) : searcher.search(query, 5);
                matches += searcher.count(query);
                for (ScoreDoc hit : top.scoreDocs) {
                    ranking = ranking * 31 + searcher.doc(hit.doc).get("id").hashCode()
                            + Float.floatToIntBits(hit.score);
                }
            }
            return new Answers(reader.numDocs(), matches, ranking);
        }
    }

    private static String text(Random random, int words) {
        StringJoiner text = new StringJoiner(" ");
        for (int i = 0; i < words; i++) {
            text.add(word(random));
        }
        return text.toString();
    }

    /** A made-up word. As in real text, a few are common and most are rare. */
    private static String word(Random random) {
        StringBuilder word = new StringBuilder();
        for (int rank = 16 + random.nextInt(1 + (VOCABULARY >> random.nextInt(10)));
                rank > 0; rank /= SYLLABLES.length) {
            word.append(SYLLABLES[rank % SYLLABLES.length]);
        }
        return word.append(ENDINGS[random.nextInt(ENDINGS.length)]).toString();
    }
}
