// Exercises the compiler's inference, inlining, data classes, sealed types and coroutines.

sealed interface Expression
data class Literal(val value: Int) : Expression
data class Operation(val operator: Char, val operands: List<Expression>) : Expression

fun Expression.evaluate(): Int = when (this) {
    is Literal -> value
    is Operation -> operands.map { it.evaluate() }.reduce(if (operator == '+') Int::plus else Int::times)
}

inline fun <reified T : Expression> Sequence<Expression>.count(): Int = filterIsInstance<T>().toList().size

fun Expression.nodes(): Sequence<Expression> = sequence {
    yield(this@nodes)
    (this@nodes as? Operation)?.operands?.forEach { yieldAll(it.nodes()) }
}

fun main() {
    val tree by lazy { Operation('*', listOf(Literal(6), Operation('+', (3..4).map(::Literal)))) }
    check(tree.evaluate() == 42 && tree.nodes().count<Literal>() == 3) { "wrong result for $tree" }
}
