package android.content;

import android.content.res.Resources;
import java.io.File;

/** An app with no cache folder, unless a subclass gives one. */
public class Context {
    private final Resources resources = new Resources();

    public Context getApplicationContext() {
        return this;
    }

    public Resources getResources() {
        return resources;
    }

    public File getCacheDir() {
        return null;
    }
}
