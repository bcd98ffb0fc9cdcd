import static org.mockito.Mockito.*;

import java.time.Duration;
import java.util.ArrayList;
import java.util.UUID;

/** Mockito's inline mocks, which retransform final classes, static methods and constructors, the JDK's too. */
public class Mocks {
    static final class Account {
        private int balance = 5;

        int balance() { return balance; }

        static String bank() { return "real"; }
    }

    static void expect(Object expected, Object actual) {
        if (!expected.equals(actual)) throw new AssertionError(actual + " is not " + expected);
    }

    static int total(Account account, int times) {
        int total = 0;
        for (int i = 0; i < times; i++) total += account.balance();
        return total;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 1000; i++) expect(5000, total(new Account(), 1000));
        Account account = mock(Account.class);
        when(account.balance()).thenReturn(7);
        expect(21, total(account, 3));
        verify(account, times(3)).balance();
        expect(15, total(new Account(), 3));

        try (var statics = mockStatic(Account.class)) {
            statics.when(Account::bank).thenReturn("mock");
            expect("mock", Account.bank());
        }
        expect("real", Account.bank());
        try (var _ = mockConstruction(Account.class)) {
            expect(0, new Account().balance());
        }

        Duration duration = mock(Duration.class);
        when(duration.toDays()).thenReturn(9L);
        expect(9L, duration.toDays());
        try (var statics = mockStatic(UUID.class)) {
            statics.when(UUID::randomUUID).thenReturn(new UUID(1, 2));
            expect(new UUID(1, 2), UUID.randomUUID());
        }
        var list = spy(new ArrayList<String>());
        list.add("kept");
        verify(list).add("kept");
        expect("kept", list.get(0));
    }
}
