#include <jni.h>

JNIEXPORT void JNICALL Java_NativeMonitors_enter(JNIEnv *env, jclass owner, jobject object) {
    (void) owner;
    (*env)->MonitorEnter(env, object);
}

JNIEXPORT void JNICALL Java_NativeMonitors_exit(JNIEnv *env, jclass owner, jobject object) {
    (void) owner;
    (*env)->MonitorExit(env, object);
}
