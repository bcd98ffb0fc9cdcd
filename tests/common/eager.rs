//! Flags that put the optimizer to the test.

/// Has nearly everything optimized, the same way in each run, and checked.
pub const OPTIMIZED: &str = "-XX:Tier3InvocationThreshold=5 -XX:Tier3BackEdgeThreshold=50 \
    -XX:Tier4InvocationThreshold=40 -XX:Tier4BackEdgeThreshold=400 -XX:-BackgroundCompilation -XX:+VerifyOptimizer";

/// Has much optimized, and deoptimized at random while objects move.
pub const DEOPTIMIZING: &str = "-XX:Tier3InvocationThreshold=20 -XX:Tier4InvocationThreshold=100 \
    -XX:Tier4BackEdgeThreshold=2000 -XX:+DeoptimizeALot -XX:+ZVerifyViews -XX:ZCollectionInterval=0.005";
