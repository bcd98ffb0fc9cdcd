package sample;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import org.junit.jupiter.api.Test;

class MachineTest {
    @Test
    void theForkIsTheVmUnderTest() {
        assertDoesNotThrow(() -> Machine.main(new String[0]));
    }
}
