// apt: libclojure-java
// jars: clojure.jar spec.alpha.jar core.specs.alpha.jar
// run: | -Xmx1g |

import clojure.lang.IFn;

/**
 * A Clojure service's work: persistent collections, lazy sequences, protocols, multimethods, STM on two threads, and
 * {@code eval}.
 */
public class Clojure {
    private static final String PROGRAM = """
            (ns shop (:require [clojure.edn :as edn] [clojure.string :as str] [clojure.walk :as walk]))

            (defprotocol Priced (price [this]))
            (defrecord Unit [sku cents quantity] Priced (price [_] (* cents quantity)))
            (defrecord Bundle [parts] Priced (price [_] (quot (* 9 (transduce (map price) + parts)) 10)))

            (defn events [n]
              (for [r (take n (iterate #(mod (* 48271 %) 2147483647) 11))
                    :let [unit (->Unit (keyword (str "sku" (mod r 300))) (inc (mod r 997)) (inc (mod r 5)))]]
                {:type (nth [:add :add :add :bundle :checkout :abandon] (mod (quot r 7) 6))
                 :user (mod (quot r 64) 2000) :unit unit}))

            (defmulti step (fn [_ event] (:type event)))
            (defmethod step :add [state {:keys [user unit]}] (update-in state [:carts user] (fnil conj []) unit))
            (defmethod step :bundle [state {:keys [user]}] (update-in state [:carts user] #(vector (->Bundle %))))
            (defmethod step :abandon [state {:keys [user]}] (update state :carts dissoc user))
            (defmethod step :checkout [state {:keys [user]}]
              (-> state
                  (update-in [:spent user] (fnil + 0) (reduce + (map price (get-in state [:carts user]))))
                  (update :carts dissoc user)))

            (defn settle [spent]
              (let [accounts (vec (repeatedly 16 #(ref 0)))
                    transfer (fn [[user cents]]
                               (dosync (alter (accounts (mod user 16)) - cents)
                                       (alter (accounts (mod cents 16)) + cents)))
                    halves (split-at (quot (count spent) 2) spent)]
                (run! deref (mapv #(future (run! transfer %)) halves))
                (mapv deref accounts)))

            (fn []
              (let [log (events 60000)
                    {:keys [spent carts]} (reduce step {:carts {} :spent (sorted-map)} log)
                    rule (eval '(fn [[_ cents]] (and (pos? cents) (zero? (mod cents 3)))))
                    popular (->> log (map (comp :sku :unit)) frequencies (sort-by (juxt (comp - val) key)) (take 3))
                    stored (edn/read-string (pr-str (walk/postwalk #(if (record? %) (into {} %) %) carts)))]
                (str/join "\\n" [(reduce + (vals spent)) (count (filter rule spent)) (vec popular)
                                (hash stored) (settle spent)])))
            """;

    public static void main(String[] args) throws Exception {
        IFn day = (IFn) core("load-string").invoke(PROGRAM);
        try {
            Rounds.run(args, 24, day::invoke);
        } finally {
            core("shutdown-agents").invoke();
        }
    }

    private static IFn core(String name) {
        return clojure.java.api.Clojure.var("clojure.core", name);
    }
}
