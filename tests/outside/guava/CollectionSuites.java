import static com.google.common.collect.testing.features.CollectionFeature.ALLOWS_NULL_QUERIES;
import static com.google.common.collect.testing.features.CollectionFeature.KNOWN_ORDER;
import static com.google.common.collect.testing.features.CollectionFeature.SERIALIZABLE;

import com.google.common.collect.testing.*;
import com.google.common.collect.testing.features.CollectionSize;
import com.google.common.collect.testing.google.*;
import junit.framework.Test;
import junit.framework.TestSuite;

/** guava-testlib's generated suites, over the JDK's collections and over Guava's. */
public final class CollectionSuites {
    public static Test suite() {
        TestSuite all = new TestSuite("collections");
        all.addTest(TestsForListsInJavaUtil.suite());
        all.addTest(TestsForSetsInJavaUtil.suite());
        all.addTest(TestsForQueuesInJavaUtil.suite());
        all.addTest(TestsForMapsInJavaUtil.suite());
        all.addTest(immutable("ImmutableList",
                ListTestSuiteBuilder.using(new ListGenerators.ImmutableListOfGenerator())));
        all.addTest(immutable("ImmutableSet",
                SetTestSuiteBuilder.using(new SetGenerators.ImmutableSetCopyOfGenerator())));
        all.addTest(immutable("ImmutableSortedSet",
                NavigableSetTestSuiteBuilder.using(new SetGenerators.ImmutableSortedSetCopyOfGenerator())));
        all.addTest(immutable("ImmutableMap", MapTestSuiteBuilder.using(new MapGenerators.ImmutableMapGenerator())));
        all.addTest(immutable("ImmutableSortedMap",
                NavigableMapTestSuiteBuilder.using(new SortedMapGenerators.ImmutableSortedMapGenerator())));
        all.addTest(immutable("ImmutableBiMap",
                BiMapTestSuiteBuilder.using(new BiMapGenerators.ImmutableBiMapGenerator())));
        return all;
    }

    private static Test immutable(String name, FeatureSpecificTestSuiteBuilder<?, ?> builder) {
        return builder.named(name)
                .withFeatures(CollectionSize.ANY, KNOWN_ORDER, SERIALIZABLE, ALLOWS_NULL_QUERIES)
                .createTestSuite();
    }
}
